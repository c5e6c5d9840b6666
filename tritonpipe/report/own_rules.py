"""The manual pages of the rules that tritonpipe itself reports, rather than a pass."""

from tritonpipe.model.rules import (
    ASSUMED_CONFIG,
    BUDGET_EXCEEDED,
    COMPILE_ERROR,
    COMPILER_WARNING,
    DIVERTED_WRITES,
    MISSPELT_KEYWORD,
    NO_LAUNCHES,
    NOT_CHECKED,
    NOT_EMULATED,
    RECOMPILATION,
    REFUSED_LAUNCH,
    REMAPPED_LIBDEVICE,
    SCRIPT_STOPPED,
    STOOD_IN,
    TEST_FAILED,
    WRONG_RESULT,
)

PAGES = {
    COMPILE_ERROR: """A stage failed.

## What it finds

A stage that a compiler refused, or that crashed or exceeded a limit, where no other rule says why.

## Why it matters

The kernel does not build for this target. The other jobs still run.

## Example

```python
offsets = tl.arange(0, 1000)  # a range must be a power of two
```

## Fix

Follow the compiler's own words, which the finding quotes.
""",
    COMPILER_WARNING: """Triton's own warning about a kernel.

## What it finds

The warnings of Triton's MLIR passes, and those of their remarks that speak of performance. Triton
prints them only under `MLIR_ENABLE_DIAGNOSTICS`, and only when the kernel is not in its cache.

## Why it matters

The compiler knows that it made slow code, and why.

## Example

```python
tl.dot(tl.load(a + offsets), tl.load(b + offsets))  # fp8 on cuda:90, with b contiguous along N
```

## Fix

Follow the compiler's own words, which the finding quotes.
""",
    ASSUMED_CONFIG: """A setting that the source leaves open was assumed.

## What it finds

An Inductor kernel whose block sizes or warps are picked at run time, with the values that were used
instead. Also a ttgir that is compiled for another chip than the one that it was made for.

## Why it matters

Registers, memory and some findings depend on these, and the real program may use others.

## Example

```python
@triton_heuristics.pointwise(size_hints={'x': 131072}, ...)
```

## Fix

Give the values, as in `--set XBLOCK=512 --set num_warps=8`. For IR, give the kernel's ttir.
""",
    NOT_CHECKED: """A file, a kernel, a limit or an access could not be checked.

## What it finds

An IR file that the target cannot take, an Inductor kernel that needs torch where there is none,
an Inductor file with no Triton kernel, and the file that a config's `ir_override` names.
Also shared memory, on a chip whose limit is unknown, and a job whose time cannot be estimated.
And what only a newer triton-ascend has, or may compile.
And the rules that read ttir, on a Gluon kernel, and a function on which `torch.compile` failed.
And a launch that follows a stand-in's made-up number, since its sizes may differ on a device.

Also an access that a rule about launches could not judge, as when its address comes from loaded
values. The terminal only counts these notes, and `--verbose` shows them.

Under `tritonpipe test`, also the elements in which HIVM and ttir differ, if the kernel leaves them
undefined.

## Why it matters

The report says nothing of that code, which is not the same as finding nothing.

## Example

```sh
tritonpipe check add.ttgir --target cuda:90 --target Ascend910B3
```

## Fix

Follow the finding's help, or pass `--ignore not-checked` if you meant to leave it out.
""",
    BUDGET_EXCEEDED: """A job uses more than the pipeline allows.

## What it finds

A figure from the compiler that is above its entry in the pipeline's `budgets`, or in `--budget`.
An entry such as `+10%` limits its growth since `--against`, or since the first of two toolchains.

## Why it matters

A change that takes more registers, shared memory or UB still compiles, and only runs slower.

## Example

```yaml
budgets: {registers: [128, +10%], ub_bytes: 98304}
```

## Fix

Undo what raised the figure, or raise the budget on purpose.
""",
    SCRIPT_STOPPED: """A script or a test ended early.

## What it finds

An exception, a failing exit, a crash or a time-out while a script ran with no device. It is an
error if nothing had been launched by then, or if a launch had arguments or a grid that Triton
refuses. Otherwise it is a warning.

## Why it matters

What was launched until then is checked. Any launch after that line is not.

## Example

```python
count_rows[grid](x, total)
mean = size // total.item()  # no kernel runs, so the total is 0
```

## Fix

Correct the fault. If the script needs a kernel's results, record it on a device with
`tritonpipe.record`, or name its kernels in a pipeline file.
""",
    TEST_FAILED: """A test failed with its kernels in the emulator.

## What it finds

Under `tritonpipe test`, a test or a script that ended in a failed assert, an exception, a kernel's
`device_assert`, or the time limit. There is one finding for each test.

## Why it matters

The test is expected to fail on the device too. With a `wrong-result` beside it, the compiler is
wrong. With none, the kernel or the test is.

## Example

```python
add[grid](x, y, out, n, BLOCK=1024)
torch.testing.assert_close(out, x - y)  # the kernel adds
```

## Fix

Correct the kernel or the test. To run only this test, add `::NAME` to its file's path.
""",
    WRONG_RESULT: """The compiled code gives different results from the source.

## What it finds

Under `tritonpipe test`, a launch whose HIVM and ttir leave different values in a tensor. Floats
may differ as far as approximations and reordered sums explain, and integers only where such floats
decide them. The finding is at the first line whose values differ.

Also a launch whose HIVM alone hangs, leaves its on-chip memory or fails an assert.

## Why it matters

The kernel may be right, and pass on a GPU, and still give wrong values on Ascend.

## Example

```python
remainder = x % d
tl.where((remainder < 0) != (d < 0), remainder + d, remainder)  # true becomes -1 in the comparison
```

## Fix

Write that line in another way, and run the test again. Report the kernel to the compiler's makers.
""",
    NOT_EMULATED: """The emulator cannot run a launch, or can run it only as ttir.

## What it finds

Under `tritonpipe test`, an operation that the emulator lacks. If it is in the HIVM, the launch runs
as ttir, and this is a warning. If it is in the ttir, or the launch is larger than `--max-elements`,
or only its HIVM exceeds `--timeout`, the test cannot run, and this is an error.

## Why it matters

A launch that runs as ttir tests the kernel, but not what Ascend's compiler made of it.

## Example

```python
y = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)
```

## Fix

Run that test on a device. For a launch that is too large, use less data or raise `--max-elements`.
""",
    RECOMPILATION: """A constexpr varies from launch to launch, and each value is a compile.

## What it finds

Five or more values of one `tl.constexpr` from one line of a script, with nothing else to tell the
launches apart. The finding says whether the argument could be a run-time one. Powers of two are
not counted, since rounding to them is how a block size is kept to a few compiles. Nor are an
autotuner's configs.

## Why it matters

A compile takes a second or more. A count of tokens has thousands of values, so a server stalls on
each new one, and its cache grows without end.

## Example

```python
def halve_rows(x, y, tasks: tl.constexpr, WIDTH: tl.constexpr):
    for task in range(tl.program_id(0), tasks, tl.num_programs(0)):
```

## Fix

Remove `: tl.constexpr`. Triton then compiles at most three versions: for 1, for multiples of 16,
and for the rest. `do_not_specialize` makes that one. If the value must be a constexpr, round it up
with `triton.next_power_of_2`, and mask with a run-time argument.
""",
    DIVERTED_WRITES: """A script's writes went to temporary copies, and your files are unchanged.

## What it finds

The files and folders that a script, a test or a kernel file would have created, changed or removed.
Where the process cannot be traced, it says that writes were refused instead, and what that misses.

## Why it matters

No device ran the kernels, so a checkpoint or a timing that the script saves is not the real one.
The script saw its own writes, but they are gone now, and no other script saw them.

## Example

```python
torch.save(model.state_dict(), "model.pt")
```

## Fix

Nothing is wrong. `--out DIR` keeps the files in `DIR/diverted`, and `--allow-writes` lets them
through.
""",
    MISSPELT_KEYWORD: """A launch has a keyword that Triton does not know.

## What it finds

A keyword that is nearly the name of an option, or of one of the kernel's parameters. Any other
unknown keyword is a `refused-launch`.

## Why it matters

Triton raises `KeyError` at the launch.

## Example

```python
add[grid](x, y, out, num_wraps=4)
```

## Fix

Correct the spelling.
""",
    REFUSED_LAUNCH: """Triton's JIT raises an error at a launch, though the kernel compiles.

## What it finds

In a script or a test, at the launch's line:

- a keyword that is neither a parameter nor an option of this back end, such as `maxnreg` on Ascend;
- under triton-ascend 3.2, a constexpr that is given a function, or a value in `tl.constexpr`;
- a kernel that needs scratch memory, as `tl.make_tensor_descriptor` does, with no allocator set;
- a tensor that is surely on the CPU, beside one on the device.

The kernel is still compiled and analysed, without the keyword. A capture does not keep these
causes, since its host code may differ from one target to the next.

## Why it matters

The program stops at this line, and no autotuner catches the error.

## Example

```python
add[grid](x, y, out, maxnreg=128)  # on Ascend
```

## Fix

Pass an option only on the back end that has it. In place of a function, pass its name, and choose
with `if ACTIVATION == "relu":` in the kernel. For scratch memory, call `triton.set_allocator`.
""",
    NO_LAUNCHES: """A script launched no kernel.

## What it finds

A Python file that ran to its end without a launch or a call of `triton.compile`. Under
`tritonpipe test`, also a target for which no test launched a kernel, as when all were skipped.

## Why it matters

Only a launch tells the types of a kernel's arguments, so nothing in the file was checked. A run
that checks nothing at all exits with 1.

## Example

```python
@triton.jit
def add(x, y, out, BLOCK: tl.constexpr): ...  # and nothing calls it
```

## Fix

Check the script or test that launches it, or complete the pipeline that the finding offers.
""",
    STOOD_IN: """A script asked for something that this machine lacks, and got a stand-in.

## What it finds

A native library that does not load, cuBLAS, hipBLAS, Proton, an operator of `torch_npu`, and the
modules of a triton-ascend newer than the one that compiles. Also a Triton in your environment that
failed a first probe, for which the pinned one stood in. And a `torch.compile` that ran eagerly, or
without `max-autotune`, and a stand-in that counted as the number 1.

## Why it matters

A stand-in computes nothing, so later launches that depend on its results may differ from the real
ones. Under `tritonpipe test`, a test that needs such a result is not run.

## Example

```python
torch.ops.load_library("libbuilt_with_cann.so")
```

## Fix

Nothing is wrong. `--ignore stood-in` hides the note.
""",
    REMAPPED_LIBDEVICE: """A libdevice call was replaced so that the kernel compiles for Ascend.

## What it finds

A call of the generic, CUDA or HIP `libdevice` for which triton-ascend has a function elsewhere.

## Why it matters

Under triton-ascend the generic functions return `None`, and the other two modules are missing. The
kernel was checked with the replacement, and fails there as it is written.

## Example

```python
from triton.language.extra import libdevice

y = libdevice.tanh(x)
```

## Fix

Call the function that the finding names, from `tl.math` or `tl.extra.ascend.libdevice`. From
triton-ascend 3.2.1 on the second is `tl.extra.cann.libdevice`, and the finding names that if your
file or your environment has such a release.
""",
}
