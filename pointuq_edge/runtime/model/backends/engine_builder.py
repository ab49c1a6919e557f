"""An ONNX graph becomes a TensorRT engine. The build is strongly typed, so one path serves 10.3 to 11."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from pointuq_edge.errors import BackendError
from pointuq_edge.remarks import note
from pointuq_edge.runtime.model.bundle import ExportedModel

_Result = TypeVar("_Result")
_ADVICE = "On a Jetson, run export/setup_jetson.sh. Elsewhere, run: pip install tensorrt"
_DLA_ADVICE = "Some JetPack 6 images lack nvidia-l4t-dla-compiler. export/setup_jetson.sh installs it."


def tensorrt() -> Any:
    """TensorRT's module. TensorRT for RTX has the same interface, and can build without a GPU."""
    name = next((name for name in ("tensorrt", "tensorrt_rtx") if find_spec(name)), None)
    if name is None:
        raise BackendError(f"TensorRT is not installed for this Python. {_ADVICE}")
    try:
        module = import_module(name)
    except (ImportError, OSError) as error:
        advice = _DLA_ADVICE if "libnvdla_compiler" in str(error) else _ADVICE
        raise BackendError(f"TensorRT does not load ({error}). {advice}") from error
    if not hasattr(module.IExecutionContext, "execute_async_v3") or hasattr(module.ICudaEngine, "num_bindings"):
        raise BackendError(f"TensorRT {module.__version__} is too old. Install 10.3 or later: JetPack 6.1 has it.")
    return module


@cache
def logger() -> Any:
    """TensorRT keeps the first logger that it is given, so there is one for the process."""
    trt = tensorrt()
    return trt.Logger(trt.Logger.ERROR)


def checked(result: _Result, step: str) -> _Result:
    """TensorRT reports a failure by returning None or False."""
    if result is None or result is False:
        raise BackendError(f"TensorRT could not {step}. Its own message is above; `pointuq-edge doctor` may say more.")
    return result


def create(kind: str) -> Any:
    try:
        return getattr(tensorrt(), kind)(logger())
    except TypeError:  # how its bindings report a null object
        return checked(None, f"create its {kind.lower()}")


def build_engine(model: ExportedModel) -> bytes:
    trt, builder, graph = tensorrt(), create("Builder"), model.graph
    note("building_engine", f"building a TensorRT engine for {graph}, which may take minutes")
    typed = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    network = checked(builder.create_network(0 if typed is None else 1 << int(typed)), "create a network")
    parser = trt.OnnxParser(network, logger())
    if not parser.parse(graph.read_bytes()):
        causes = "; ".join(parser.get_error(number).desc() for number in range(parser.num_errors))
        raise BackendError(f"{graph}: TensorRT cannot parse it ({causes}). Export it for a jetson or cuda target.")

    profile = checked(builder.create_optimization_profile(), "create a profile")
    for name, array in model.self_check()[0].items():
        profile.set_shape(name, *((size, *array.shape[1:]) for size in (1, 1, model.batch_sizes[-1])))
    config = checked(builder.create_builder_config(), "create a configuration")
    checked(config.add_optimization_profile(profile) >= 0, "take the batch sizes")
    if hasattr(trt.BuilderFlag, "TF32"):  # it would make a float32 graph miss its self-check
        config.clear_flag(trt.BuilderFlag.TF32)
    return bytes(checked(builder.build_serialized_network(network, config), "build the engine"))
