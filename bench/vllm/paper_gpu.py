"""Makes vLLM's CUDA platform answer for a box of GPUs that is not there, so that its own checks of a command can run.

Nothing is allocated and no kernel is loaded.
"""

import importlib
import sys
import types
from typing import Any

from vllm.model_executor.layers.quantization import get_quantization_config
from vllm.platforms import current_platform
from vllm.platforms.interface import DeviceCapability


def install() -> Any:
    """Gives the box, whose `gpus` may be set."""
    # On CUDA these ask the kernels what they support as they load, so they load first.
    for module in ("entrypoints.cli.serve", "model_executor.model_loader", "model_executor.models.qwen3_next"):
        importlib.import_module(f"vllm.{module}")
    get_quantization_config("fp8")
    # The platform's own module loads its kernels too, and they need a driver.
    sys.modules["vllm._C_stable_libtorch"] = types.ModuleType("vllm._C_stable_libtorch")
    from vllm.platforms.cuda import NonNvmlCudaPlatform

    class PaperBox(NonNvmlCudaPlatform):  # type: ignore[misc]
        gpus = 8

        @classmethod
        def device_count(cls) -> int:
            return cls.gpus

        @classmethod
        def get_device_capability(cls, *_: Any, **__: Any) -> Any:
            return DeviceCapability(9, 0)

        @classmethod
        def get_device_name(cls, *_: Any) -> str:
            return "NVIDIA H200"

        @classmethod
        def get_device_total_memory(cls, *_: Any) -> int:
            return 140 * 2**30

    current_platform.__class__ = PaperBox
    return PaperBox
