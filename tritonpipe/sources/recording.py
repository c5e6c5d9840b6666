"""Records the launches of a real program on a real device, and lets each go ahead."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tritonpipe.backends import backend_of, parse_target
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.target import Target
from tritonpipe.sources import captured
from tritonpipe.sources.launches import Journal
from tritonpipe.toolchains.environment import compiler_variables


class Recording:
    """What has been launched so far."""

    def __init__(self) -> None:
        from tritonpipe.worker.capture.recorder import Recorder

        self.target: Target | None = None
        """The device's, from the first launch on."""
        self._journal = Journal()
        self._recorder = Recorder(self._journal.add, compiler_variables)

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        self._recorder.flush()
        # The device took these launches, and nothing is known of those for another target.
        return tuple(replace(kernel, conditions=()) for kernel in self._journal.kernels())

    def _launch(self, run: Callable[..., Any], kernel: Any, args: Any, kwargs: Any) -> Any:
        # An autotuner discards the configs that fail, so only launches that succeed count.
        compiled = run(kernel, *args, **kwargs)
        try:
            self.target = self.target or _current_target()
            self._recorder.launch(kernel, args, kwargs, backend_of(self.target).runtime)
        except Exception as error:
            warnings.warn(f"tritonpipe did not record {kernel.__name__}: {error!r}", stacklevel=1)
        return compiled


@contextmanager
def record(folder: str | os.PathLike[str] | None = None) -> Iterator[Recording]:
    """Records the block's launches. However it ends, they are saved in `folder`, if given."""
    from tritonpipe.worker.capture.recorder import intercepted

    destination = None if folder is None else Path(folder).absolute()
    if destination:
        captured.require_replaceable(destination)
    recording = Recording()
    try:
        with intercepted(recording._launch):
            yield recording
    finally:
        if destination and recording.target:
            captured.save({str(recording.target): recording.kernels}, destination)
        elif destination:
            warnings.warn("no kernel was launched, so tritonpipe saved nothing", stacklevel=3)


def _current_target() -> Target:
    import triton

    target = triton.runtime.driver.active.get_current_target()
    return parse_target(f"{target.backend}:{target.arch}")
