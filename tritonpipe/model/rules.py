"""The manual pages of the rules that tritonpipe itself reports, rather than a pass."""

OWN_RULES: dict[str, str] = {
    "compile-error": """A stage failed.

## What it finds

A stage that a compiler refused, or that crashed or passed a limit, where no other rule says why.

## Why it matters

The kernel does not build for this target. The other jobs still run.

## Example

```python
offsets = tl.arange(0, 1000)  # a range must be a power of two
```

## Fix

Follow the compiler's own words, which the finding quotes.
""",
    "budget-exceeded": """A job uses more than the pipeline allows.

## What it finds

A figure from the compiler that is above its entry in the pipeline's `budgets`.

## Why it matters

A change that takes more registers, shared memory or UB still compiles, and shows only as lost speed.

## Example

```yaml
budgets: {registers: 128, ub_bytes: 98304}
```

## Fix

Undo what raised the figure, or raise the budget on purpose.
""",
}
