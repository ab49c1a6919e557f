"""Writes SAM 2 into a bundle as two graphs, and keeps them only if they answer as PyTorch does."""

import copy
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pointuq_edge.errors import ModelError, needs_extra
from pointuq_edge.export.graph import write_graph
from pointuq_edge.export.recipe import Recipe
from pointuq_edge.export.transformer_precision import in_half_with_wide_norms
from pointuq_edge.runtime.model.backends import relative_error
from pointuq_edge.runtime.model.backends.cpu import CpuBackend
from pointuq_edge.runtime.model.bundle import SamDecoder, SamEncoder
from pointuq_edge.runtime.model.sam_model import PROMPTS_A_RUN, as_picture
from pointuq_edge.simulation import demo_objects
from pointuq_edge.simulation.paint import plain
from pointuq_edge.simulation.tabletop import photograph, placed
from pointuq_edge.training.towers import loading, pretrained

EXAMPLE = "facebook/sam2.1-hiera-tiny"
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as every SAM 2 was trained with
_MOST_ERROR = {"fp32": 1e-3, "fp16": 0.03}  # of an output, as a share of its length
_BACKEND_SLACK = 2  # a GPU rounds in another order


class SamExport(NamedTuple):
    model: str
    side: int  # of its picture, in pixels
    precision: str
    graph_bytes: int  # of both graphs
    error: float
    tolerance: float  # of the self-check


class _Encoder(nn.Module):
    """SAM's image encoder. Its three feature maps leave as one row."""

    def __init__(self, sam: Any, side: int) -> None:
        super().__init__()
        self.sam, backbone = sam, sam.vision_encoder.backbone
        # Resized once, the position embeddings are a constant, and the graph needs no bicubic Resize.
        self.positions = nn.Buffer(backbone._get_pos_embed((side // 4, side // 4)))

    def forward(self, pictures: Tensor) -> Tensor:
        backbone, decoder = self.sam.vision_encoder.backbone, self.sam.mask_decoder
        pixels = (pictures / 255 - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        tokens, stages = backbone.patch_embed(pixels.permute(0, 3, 1, 2)) + self.positions, []
        for number, block in enumerate(backbone.blocks):
            tokens = block(tokens)
            stages += [tokens] * (number in backbone.stage_ends)
        *_, coarse, middle, fine = self.sam.vision_encoder.neck(stages)[0]
        maps = decoder.conv_s0(fine), decoder.conv_s1(middle), coarse + self.sam.no_memory_embedding.view(-1, 1, 1)
        return torch.cat([each.flatten(1) for each in maps], dim=1).float()


class _Decoder(nn.Module):
    """SAM's prompt encoder and mask decoder, for prompts of one point each."""

    def __init__(self, sam: Any, side: int) -> None:
        super().__init__()
        self.sam, self.side, width = sam, side, sam.hidden_dim
        self.shapes = [(1, width // fewer, side // step, side // step) for fewer, step in ((8, 4), (4, 8), (1, 16))]
        self.positions = nn.Buffer(sam.get_image_wide_positional_embeddings())
        self.frequencies = 2 * math.pi * sam.prompt_encoder.shared_embedding.positional_embedding  # stays float32

    def forward(self, embeddings: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        rows = embeddings.to(self.positions.dtype).split([math.prod(shape) for shape in self.shapes], dim=1)
        *finer, coarse = (row.view(shape) for row, shape in zip(rows, self.shapes, strict=True))
        prompts, phases = self.sam.prompt_encoder, (2 * points - 1) @ self.frequencies
        clicks = torch.cat([phases.sin(), phases.cos()], dim=-1).to(coarse.dtype) + prompts.point_embed.weight[1]
        tokens = torch.stack([clicks, prompts.not_a_point_embed.weight.expand_as(clicks)], dim=2)
        no_mask = prompts.no_mask_embed.weight.view(1, -1, 1, 1)
        masks, qualities, *_ = self.sam.mask_decoder(coarse, self.positions, tokens, no_mask, True, finer)
        return masks.float(), qualities.float()


def load_sam(name: str) -> Any:
    """`name` is a model on the Hugging Face hub, or a folder that holds one."""
    with needs_extra("train", "a segmenter"):
        import transformers
    with loading(transformers, name, "segmenter"):
        kind = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if kind not in ("sam2", "sam2_video"):
            raise ModelError(f"{name}: it is a {kind} model. Give a SAM 2 or SAM 2.1, such as {EXAMPLE}.")
        return pretrained(transformers.Sam2Model, name).eval()


@torch.no_grad()
def write_sam(sam: Any, recipe: Recipe, folder: Path) -> SamExport:
    """It is never quantised: a GPU's target gets float16, and a CPU's float32."""
    precision = "fp16" if recipe.device == "gpu" and recipe.precision != "fp32" else "fp32"
    side = sam.config.prompt_encoder_config.image_size
    pictures, points = _probe(side)
    exact = _in_the_library(sam, pictures, points)
    errors = []
    module: nn.Module
    for graph, module, inputs, outputs in (
        (SamEncoder, _Encoder(sam, side), {"pictures": pictures}, exact[:1]),
        (SamDecoder, _Decoder(sam, side), {"embeddings": exact[0], "points": points}, exact[1:]),
    ):
        if precision == "fp16":
            module = in_half_with_wide_norms(copy.deepcopy(module))
        example = {name: array[:, ::-1].copy() for name, array in inputs.items()}
        write_graph(module, example, folder / graph.graph_name, graph.outputs, batched=False)
        found = [CpuBackend(folder / graph.graph_name, threads=1).run(inputs)]
        if precision == "fp16":  # on a CPU, ONNX Runtime widens float16, which hides its rounding
            rounded = module(*map(torch.from_numpy, inputs.values()))
            found.append([each.numpy() for each in (rounded if isinstance(rounded, tuple) else [rounded])])
        errors += [relative_error(each, outputs) for each in found]
        arrays: dict[str, Any] = inputs | dict(zip(graph.outputs, outputs, strict=True))
        np.savez_compressed(folder / graph.check_name, **arrays)
    error, limit = float(np.max(errors)), _MOST_ERROR[precision]
    if not error <= limit:
        advice = (
            "Use the versions in constraints.txt." if precision == "fp32" else "Export for cpu, which GPUs run too."
        )
        raise ModelError(
            f"{sam.name_or_path}: for {recipe.name}, its graphs differ from PyTorch by {error:.2g} "
            f"(at most {limit:.2g}), so no bundle was written. {advice}"
        )
    size = sum((folder / graph.graph_name).stat().st_size for graph in (SamEncoder, SamDecoder))
    return SamExport(sam.name_or_path, side, precision, size, error, _BACKEND_SLACK * limit)


def _probe(side: int) -> tuple[np.ndarray, np.ndarray]:
    """A picture of two things on a table, and points on them."""
    shapes = [placed(demo_objects.teapot(), -0.12, 0), placed(demo_objects.dumbbell(), 0.14, 0.05)]
    shot = photograph(shapes, rng := np.random.default_rng(0), paints=[plain((200, 40, 30)), plain((40, 70, 190))])
    frame = shot.cloud()
    assert frame.rgb is not None and frame.shape is not None
    rows, columns = np.divmod(rng.choice(np.flatnonzero(shot.objects > 0), PROMPTS_A_RUN), frame.shape[1])
    points = np.column_stack([columns, rows]) / frame.shape[::-1]
    return as_picture(frame.rgb.reshape(*frame.shape, 3), side), points[None].astype(np.float32)


def _in_the_library(sam: Any, pictures: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    """The embeddings, masks and qualities by the library's own route, which numbers a pixel by its corner."""
    pixels = torch.from_numpy((pictures / 255 - _MEAN) / _DEVIATION).float().permute(0, 3, 1, 2)
    output = sam(pixels, input_points=torch.from_numpy(points[:, :, None] * pictures.shape[1] - 0.5))
    embeddings = torch.cat([each.flatten(1) for each in output.image_embeddings], dim=1)
    return [each.numpy() for each in (embeddings, output.pred_masks, output.iou_scores)]
