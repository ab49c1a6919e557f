"""Where training runs, and in what precision."""

import ctypes
import platform

import torch

from pointuq_edge.errors import PointUQError


def open_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise PointUQError(f"{name!r} is not a device. Use cpu, cuda or cuda:N.") from error
    if device.type == "cpu":
        _keep_freed_memory()
    elif device.type != "cuda":
        raise PointUQError(f"training does not run on {name!r}. Use cpu, cuda or cuda:N.")
    elif (device.index or 0) >= torch.cuda.device_count():
        raise PointUQError(
            f"PyTorch {torch.__version__} sees {torch.cuda.device_count()} GPUs, so it cannot use {name!r}. "
            "Install a CUDA build of PyTorch, or pass --device cpu."
        )
    return device


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and faulting them in again takes half of each step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(most_mappings, 0)
