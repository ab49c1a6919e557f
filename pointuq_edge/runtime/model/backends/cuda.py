"""ONNX Runtime on a CUDA GPU, with its inputs and outputs bound to fixed buffers."""

from typing import Any

import numpy as np

from pointuq_edge.errors import BackendError
from pointuq_edge.runtime.model.backends.onnx_runtime import is_gpu_build, onnxruntime
from pointuq_edge.runtime.model.backends.padding import PaddedBackend, Runner, padded
from pointuq_edge.runtime.model.bundle import ExportedModel

_PROVIDER = "CUDAExecutionProvider"
SWAP_ADVICE = (
    "The two packages overwrite each other, so swap them: "
    "pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'. "
    "On a Jetson, use --backend tensorrt."
)


class CudaBackend(PaddedBackend):
    name = "cuda"

    def __init__(self, model: ExportedModel) -> None:
        if not is_gpu_build():
            raise BackendError(f"the cuda backend needs onnxruntime-gpu, and this is the CPU build. {SWAP_ADVICE}")
        advice = "Check that `nvidia-smi` shows a GPU, and that CUDA and cuDNN match onnxruntime-gpu."
        runtime = onnxruntime()
        if hasattr(runtime, "preload_dlls"):  # finds the CUDA libraries that pip installed
            runtime.preload_dlls()
        try:
            # TF32 would make a float32 graph miss its self-check.
            session = runtime.InferenceSession(model.graph, providers=[(_PROVIDER, {"use_tf32": 0})], enable_fallback=0)
            # With no usable GPU, ONNX Runtime carries on with the CPU.
            if _PROVIDER not in session.get_providers():
                raise RuntimeError("ONNX Runtime fell back to the CPU")
            super().__init__({size: bound_runner(session, model, size, "cuda") for size in model.batch_sizes})
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise BackendError(f"the cuda backend cannot start ({str(error).strip()[-200:]}). {advice}") from error


def bound_runner(session: Any, model: ExportedModel, size: int, device: str) -> Runner:
    inputs, outputs = model.self_check()
    examples = padded(inputs | dict(zip(model.outputs, outputs, strict=True)), size)
    on_device = onnxruntime().OrtValue.ortvalue_from_numpy
    # The outputs start as zeros, or a run that wrote nothing would pass the self-check.
    buffers = {name: on_device(np.zeros_like(array), device) for name, array in examples.items()}
    binding = session.io_binding()
    for name, buffer in buffers.items():
        (binding.bind_ortvalue_output if name in model.outputs else binding.bind_ortvalue_input)(name, buffer)

    def run(batch: dict[str, np.ndarray]) -> list[np.ndarray]:
        try:
            for name, array in batch.items():
                buffers[name].update_inplace(np.ascontiguousarray(array))
            binding.synchronize_inputs()
            session.run_with_iobinding(binding)
            binding.synchronize_outputs()
            return [buffers[name].numpy() for name in model.outputs]
        except Exception as error:
            raise BackendError(f"the GPU failed ({error}). Check its memory, and make a new Recognizer.") from error

    return run
