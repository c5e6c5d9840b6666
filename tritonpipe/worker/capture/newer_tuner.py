"""The autotuner of triton-ascend 3.2.1 and later, as far as 3.2.0's can stand in for it."""

from __future__ import annotations

from typing import Any

import triton
from triton.runtime.autotuner import Autotuner

from tritonpipe.worker.bundle.unavailable import NeedsNewerRelease

_CANNOT_GENERATE = ("Missing required arguments", "Not support")


class TilingTuner(Autotuner):  # type: ignore[misc]
    """Under its newer name. It is mixed with 3.2.0's only on use, since that one imports torch."""

    def run(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().run(*args, **kwargs)
        except (ValueError, NotImplementedError) as error:
            if str(error).startswith(_CANNOT_GENERATE):
                raise NeedsNewerRelease("making up configs for this kernel") from None
            raise

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_autoparse_", "_batch_bench", "generate_key_and_configs")):
            raise NeedsNewerRelease(f"AutoTilingTuner.{name}")
        raise AttributeError(name)


def autotune(configs: Any, key: Any, *args: Any, hints: Any = None, **kwargs: Any) -> Any:
    """Newer releases make up configs where none are given. 3.2.0 does so when it is asked."""
    kwargs.pop("auto_prof_dir", None)
    hints = hints or {}
    generates = not configs or hints.get("auto_gen_config", False)
    names = list(key.values() if isinstance(key, dict) else key)
    asked = {"enable_ascend_autotune": generates}
    stock = triton.runtime.autotune(configs, names, asked, *args, **kwargs)

    def decorate(function: Any) -> Any:
        tuner = stock(function)
        if generates:
            tuner.__class__ = type("AutoTilingTuner", (TilingTuner, type(tuner)), {})
        if generates and isinstance(key, dict):
            tuner.keys, tuner.low_dims = key, hints.get("low_dim_axes")
            tuner.split_params = hints.get("split_params")
            tuner.tiling_params = hints.get("tiling_params")
        return tuner

    return decorate
