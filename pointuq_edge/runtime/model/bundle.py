"""The bundle: one folder with all that a robot needs from a trained model."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pointuq_edge.config import Config
from pointuq_edge.errors import ModelError
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.runtime.model.folder import CHECKSUMS, FolderFormat
from pointuq_edge.runtime.model.knowledge import KNOWLEDGE_FILES, BaseKnowledge
from pointuq_edge.runtime.model.text import TEXT_GRAPH, TOKENIZER, TextTower
from pointuq_edge.segment.network import Networks

BUNDLE_FORMAT = FolderFormat("bundle", 3, remedy="`pointuq-edge export` makes one from a checkpoint.")
GRAPH, SELF_CHECK = "encoder.onnx", "self_check.npz"
CONFIG, SEGMENTER = "config.json", "segmenter.npz"  # since format 3
OUTPUTS = ("features", "descriptors")
_PAYLOAD = frozenset({GRAPH, SELF_CHECK, *KNOWLEDGE_FILES})
_IMAGE_GRAPH, _IMAGE_CHECK = "image_model.onnx", "image_check.npz"
BUNDLE_FILES = _PAYLOAD | {CONFIG, SEGMENTER, BUNDLE_FORMAT.manifest_name, CHECKSUMS}
IMAGE_FILES = frozenset({_IMAGE_GRAPH, _IMAGE_CHECK, TEXT_GRAPH, TOKENIZER})  # a bundle may have these too


@dataclass(frozen=True)
class ExportedModel:
    """A graph in a bundle, with all that a backend needs to run and check it."""

    graph_name: ClassVar[str]
    check_name: ClassVar[str]
    outputs: ClassVar[tuple[str, ...]]
    role: ClassVar[str]  # how results and messages refer to it
    batch_sizes: ClassVar[tuple[int, ...]] = (1, 4, 16)  # that a GPU keeps buffers for

    folder: Path
    target: str
    device: str  # what it was exported for: cpu or gpu
    precision: str  # fp32, fp16 or int8
    tolerance: float  # how far a backend's outputs may lie from the expected ones

    @property
    def graph(self) -> Path:
        return self.folder / self.graph_name

    @property
    def for_cpu(self) -> "ExportedModel":
        """What the CPU backend runs."""
        return self

    def self_check(self) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """A few inputs of the graph, and the outputs that PyTorch gave for them."""
        with np.load(self.folder / self.check_name) as arrays:
            inputs = {name: arrays[name] for name in arrays if name not in self.outputs}
            return inputs, [arrays[name] for name in self.outputs]


@dataclass(frozen=True)
class CpuEncoder(ExportedModel):
    """The encoder's layers in int8, which our own kernels run."""

    graph_name, check_name, outputs = "encoder_int8.npz", SELF_CHECK, OUTPUTS
    role = "encoder"


@dataclass(frozen=True)
class ImageGraph(ExportedModel):
    """(B, side, side, 3) float32 `pictures`, from 0 to 255, give (B, W) unit embeddings."""

    graph_name, check_name, outputs = _IMAGE_GRAPH, _IMAGE_CHECK, ("embeddings",)
    role = "image"


@dataclass(frozen=True)
class SamEncoder(ExportedModel):
    """(1, side, side, 3) float32 `pictures`, from 0 to 255, give (1, E) embeddings."""

    graph_name, check_name, outputs = "sam_encoder.onnx", "sam_encoder_check.npz", ("embeddings",)
    role, batch_sizes = "sam_encoder", (1,)


@dataclass(frozen=True)
class SamDecoder(ExportedModel):
    """`embeddings`, and (1, P, 2) `points` across and down from 0 to 1, give (1, P, 3, h, w) logits and (1, P, 3)."""

    graph_name, check_name, outputs = "sam_decoder.onnx", "sam_decoder_check.npz", ("masks", "qualities")
    role, batch_sizes = "sam_decoder", (1,)


class SamGraphs(NamedTuple):
    model: str  # the name that it was exported by
    side: int  # of its picture, in pixels
    encoder: SamEncoder
    decoder: SamDecoder


SAM_FILES = frozenset(name for graph in (SamEncoder, SamDecoder) for name in (graph.graph_name, graph.check_name))


@dataclass(frozen=True)
class Bundle(ExportedModel):
    graph_name, check_name, outputs = GRAPH, SELF_CHECK, OUTPUTS
    role = "encoder"

    fingerprint: str  # of the checkpoint, so every export of one model shares it
    preprocessing: Preprocessing
    knowledge: BaseKnowledge
    config: Config
    segmenter: Networks
    image: ImageGraph | None = None
    sam: SamGraphs | None = None
    cpu_encoder: CpuEncoder | None = None

    @property
    def for_cpu(self) -> ExportedModel:
        return self.cpu_encoder or self

    @property
    def precisions(self) -> str:
        """Of the encoder, in words."""
        return self.precision + (f" ({self.cpu_encoder.precision} on a CPU)" if self.cpu_encoder else "")

    @property
    def models(self) -> list[ExportedModel]:
        """Every graph that a backend may run, the encoder first."""
        sam = () if self.sam is None else (self.sam.encoder, self.sam.decoder)
        return [model for model in (self, self.image, *sam) if model is not None]

    @staticmethod
    def load(folder: Path) -> "Bundle":
        manifest = BUNDLE_FORMAT.read(folder)
        BUNDLE_FORMAT.verify(*(folder / name for name in sorted(_PAYLOAD)))
        plain = {name: manifest[name] for name in ("fingerprint", "target", "device", "precision", "tolerance")}
        knowledge, image = BaseKnowledge.load(folder), None
        if knowledge.image is not None:
            BUNDLE_FORMAT.verify(folder / _IMAGE_GRAPH, folder / _IMAGE_CHECK)
            image = ImageGraph(
                folder, plain["target"], plain["device"], plain["precision"], manifest["image_tolerance"]
            )
            if knowledge.image.meanings and knowledge.text is not None:
                BUNDLE_FORMAT.verify(folder / TEXT_GRAPH, folder / TOKENIZER)
                knowledge = replace(knowledge, text=replace(knowledge.text, tower=TextTower(folder)))
        preprocessing = Preprocessing(**manifest["preprocessing"])
        if manifest["format"] < 3:
            config, segmenter = Config(knowledge.settings), Networks.load()
        else:
            BUNDLE_FORMAT.verify(folder / CONFIG, folder / SEGMENTER)
            config, segmenter = _read_config(folder / CONFIG, knowledge), Networks.load(folder / SEGMENTER)
        parts: dict[str, Any] = {"knowledge": knowledge, "config": config, "segmenter": segmenter, "image": image}
        if for_cpu := manifest.get("for_cpu"):
            BUNDLE_FORMAT.verify(folder / CpuEncoder.graph_name)
            plain["cpu_encoder"] = CpuEncoder(folder, plain["target"], "cpu", **for_cpu)
        return Bundle(folder, preprocessing=preprocessing, sam=_read_sam(folder, manifest), **parts | plain)


def _read_sam(folder: Path, manifest: dict[str, Any]) -> SamGraphs | None:
    if (sam := manifest.get("sam")) is None:
        return None
    BUNDLE_FORMAT.verify(*(folder / name for name in sorted(SAM_FILES)))
    setting = folder, manifest["target"], manifest["device"], sam["precision"], sam["tolerance"]
    return SamGraphs(sam["model"], sam["side"], SamEncoder(*setting), SamDecoder(*setting))


def _read_config(path: Path, knowledge: BaseKnowledge) -> Config:
    try:
        return Config.from_json(json.loads(path.read_bytes()), knowledge.settings)
    except KeyError as error:
        raise ModelError(f"{path}: this release has no setting {error}. Upgrade pointuq-edge.") from error
