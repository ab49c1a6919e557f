"""TensorRT, directly. For each batch size, one CUDA graph holds the uploads, the network and the downloads."""

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from pointuq_edge.runtime.model.backends.cuda_runtime import Stream
from pointuq_edge.runtime.model.backends.engine_builder import checked, create, tensorrt
from pointuq_edge.runtime.model.backends.engine_cache import cached_engine
from pointuq_edge.runtime.model.backends.padding import PaddedBackend, Runner, padded
from pointuq_edge.runtime.model.bundle import ExportedModel


class TensorRTBackend(PaddedBackend):
    name = "tensorrt"

    def __init__(self, model: ExportedModel, may_build: bool) -> None:
        tensorrt()
        inputs, outputs = model.self_check()
        examples = inputs | dict(zip(model.outputs, outputs, strict=True))
        with ExitStack() as owner:
            stream = Stream(owner)  # first, so that a missing GPU is reported before a long build
            runtime = _kept(create("Runtime"), owner)
            engine = runtime.deserialize_cuda_engine(cached_engine(model, may_build))
            _kept(checked(engine, "load the engine"), owner)
            batches = {size: padded(examples, size) for size in model.batch_sizes}
            super().__init__({size: _runner(engine, batches[size], model.outputs, stream, owner) for size in batches})
            self._free = weakref.finalize(self, owner.pop_all().close)

    def close(self) -> None:
        super().close()
        self._free()


def _runner(
    engine: Any, examples: dict[str, np.ndarray], outputs: Sequence[str], stream: Stream, owner: ExitStack
) -> Runner:
    # A captured graph is valid only while its context stays as it was, so each size has its own.
    context = _kept(checked(engine.create_execution_context(), "create a context"), owner)
    host = {name: stream.pinned_like(array) for name, array in examples.items()}
    device = {name: stream.device_like(array) for name, array in examples.items()}
    inputs = [name for name in examples if name not in outputs]
    for name in inputs:
        checked(context.set_input_shape(name, host[name].shape), f"take the shape of {name}")
    for name in examples:
        checked(context.set_tensor_address(name, device[name]), f"take the buffer of {name}")

    def enqueue() -> None:
        for name in inputs:
            stream.upload(host[name], device[name])
        checked(context.execute_async_v3(stream.handle), "run the engine")
        for name in outputs:
            stream.download(device[name], host[name])

    enqueue()  # The first run after a change of shape does work that cannot be captured.
    stream.wait()
    replay = stream.record(enqueue)

    def run(batch: dict[str, np.ndarray]) -> list[np.ndarray]:
        for name in inputs:
            host[name][...] = batch[name]
        replay()
        return [host[name] for name in outputs]

    return run


def _kept(part: Any, owner: ExitStack) -> Any:
    """Keeps a TensorRT object alive until all that was made after it has been freed."""
    owner.callback([part].clear)
    return part
