"""A Hugging Face image model, and its text tower if it has one, as modules that can be traced."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pointuq_edge.config.scoring import CueWeights
from pointuq_edge.errors import ModelError, PointUQError, needs_extra
from pointuq_edge.inputs.observation import Observation
from pointuq_edge.remarks import warn
from pointuq_edge.runtime.maths import unit
from pointuq_edge.runtime.model import pictures
from pointuq_edge.runtime.model.image_knowledge import ImageWeights
from pointuq_edge.runtime.model.text import prompt

EXAMPLE_WITH_TEXT = "google/siglip-base-patch16-224"


class Family(NamedTuple):
    """What the models of one architecture share. The weights were chosen on dinov2-small and on siglip-base."""

    patches: int  # along a picture's side. Time grows with its square
    mean: Sequence[float]  # of red, green and blue, unless the model's preprocessor has its own
    deviation: Sequence[float]
    photo: CueWeights  # how its raw distance counts towards the fit of an instance
    weights: ImageWeights


_DINOV2 = Family(
    8,
    (0.485, 0.456, 0.406),
    (0.229, 0.224, 0.225),
    CueWeights(instance=2.0, kind=0.0, neutral=0.58),
    ImageWeights(),
)
_SIGLIP = Family(
    9,
    (0.5, 0.5, 0.5),
    (0.5, 0.5, 0.5),
    CueWeights(instance=2.5, kind=0.0, neutral=0.42),
    ImageWeights(),
)
# SigLIP 2 is a "siglip" too, but for its NaFlex models, which take patches and not pictures.
FAMILIES = {"dinov2": _DINOV2, "dinov2_with_registers": _DINOV2, "siglip": _SIGLIP, "siglip_vision_model": _SIGLIP}


class ImageTower(nn.Module):
    """(B, side, side, 3) pictures, from 0 to 255, give (B, W) unit embeddings."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, model: Any, side: int, mean: Sequence[float], deviation: Sequence[float]) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("deviation", 255 * torch.tensor(deviation))
        self._has_class_token = hasattr(model.embeddings, "cls_token")
        # Resized once, the position embeddings are a constant, and the graph needs no bicubic Resize.
        tokens = torch.zeros(
            1, (side // model.config.patch_size) ** 2 + self._has_class_token, model.config.hidden_size
        )
        positions = model.embeddings.interpolate_pos_encoding(tokens, side, side).detach().clone()
        model.embeddings.register_buffer("positions", positions)
        model.embeddings.interpolate_pos_encoding = _Positions(model.embeddings)

    def forward(self, shown: Tensor) -> Tensor:
        pixels = ((shown - self.mean) / self.deviation).permute(0, 3, 1, 2).to(self.model.embeddings.positions.dtype)
        output = self.model(pixels) if self._has_class_token else self.model(pixels, interpolate_pos_encoding=True)
        return functional.normalize(output.pooler_output.float())


@dataclass
class _Positions:
    """An object and not a closure, so that a copy of the model finds its own buffer."""

    embeddings: Any

    def __call__(self, *_: Any) -> Tensor:
        return self.embeddings.positions


class _TextTower(nn.Module):
    """(B, length) padded tokens give (B, W) unit embeddings."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.normalize(self.model(input_ids=tokens).pooler_output)


@dataclass(frozen=True)
class Towers:
    name: str
    family: Family
    side: int  # of its pictures, in pixels
    fingerprint: str  # changes whenever a scan's embedding would
    image: ImageTower
    text: _TextTower | None = None
    tokenizer: Any = None  # it pads and cuts to the text tower's length

    @property
    def width(self) -> int:
        return int(self.image.model.config.hidden_size)

    @torch.no_grad()
    def see(self, shown: Sequence[np.ndarray]) -> np.ndarray:
        """(N, W) for a few (side, side, 3) uint8 pictures."""
        return self.image(torch.from_numpy(np.array(shown, np.float32))).numpy()

    def look(self, seen: Observation, upright: bool) -> np.ndarray:
        """(W,): the object's photo cue, or its drawing cue if it has no colour."""
        shown = pictures.photos_of(seen, self.side, upright) or pictures.drawings_of(seen, self.side, upright)
        return unit(self.see(shown).mean(axis=0))

    @torch.no_grad()
    def read(self, name: str, description: str | None = None) -> np.ndarray:
        """(W,): the class's vector, as the robot's copy of the text tower gives it."""
        assert self.text is not None
        return self.text(torch.tensor([self.tokenizer.encode(prompt(name, description)).ids]))[0].numpy()


def load_towers(name: str, side: int | None = None) -> Towers:
    """`name` is a model on the Hugging Face hub, or a folder that holds one. `side` None is its family's own."""
    with needs_extra("train", "an image model"):
        import transformers
    with loading(transformers, name, "image model"):
        kind = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if kind not in FAMILIES:
            raise ModelError(
                f"{name}: it is a {kind} model. Give a DINOv2, or a SigLIP of fixed resolution, such as "
                f"facebook/dinov2-small or {EXAMPLE_WITH_TEXT}."
            )
        model = pretrained(transformers.AutoModel, name)
        preprocessor = json.loads(_text_of(name, "preprocessor_config.json") or "{}")
        tokenizer = _tokenizer(name, model.text_model.config) if hasattr(model, "text_model") else None
    family, vision = FAMILIES[kind], getattr(model.eval(), "vision_model", model)
    side = _checked_side(side, family, vision.config)
    colours = preprocessor.get("image_mean", family.mean), preprocessor.get("image_std", family.deviation)
    image = ImageTower(vision, side, *colours).eval()
    text = None if tokenizer is None else _TextTower(model.text_model).eval()
    return Towers(name, family, side, _fingerprint(image, side), image, text, tokenizer)


def pretrained(architecture: Any, name: str) -> Any:
    model, report = architecture.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager", use_safetensors=True, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"{name}: its weights lack {missing[0]}. Save or download it again.")
    return model


@contextmanager
def loading(transformers: Any, name: str, what: str) -> Iterator[None]:
    """Its warnings concern parts of a model that go unused here."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except PointUQError:
        raise
    except Exception as error:  # the hub's errors span its own types and its HTTP client's
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise ModelError(
            f"the {what} {name!r} cannot be loaded ({cause}). Check its name and the network, "
            "or give a folder that holds it as safetensors."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def _text_of(name: str, file: str) -> str | None:
    from transformers.utils import cached_file, has_file

    return Path(str(cached_file(name, file))).read_text("utf-8") if has_file(name, file) else None


def _checked_side(side: int | None, family: Family, config: Any) -> int:
    if side is None:
        return config.patch_size * min(family.patches, config.image_size // config.patch_size)
    if side < 2 * config.patch_size or side % config.patch_size:
        raise PointUQError(
            f"the image size is {side}. Give a multiple of {config.patch_size}, and at least twice that."
        )
    return side


def _tokenizer(name: str, config: Any) -> Any:
    """SigLIP learnt from lower case, and reads its answer from the last place, so every text is padded in full."""
    from tokenizers import Tokenizer, normalizers

    if (vocabulary := _text_of(name, "tokenizer.json")) is None:
        warn("no_tokenizer", "it has no tokenizer.json, so its text tower is left out", name)
        return None
    tokenizer = Tokenizer.from_str(vocabulary)
    own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
    # SigLIP 2's config.json has SigLIP 1's padding id, which is its end of text. Its tokenizer has the right one.
    pad = json.loads(_text_of(name, "tokenizer_config.json") or "{}").get("pad_token")
    pad_id = tokenizer.token_to_id(pad["content"] if isinstance(pad, dict) else pad) if pad else config.pad_token_id
    tokenizer.enable_truncation(config.max_position_embeddings)
    tokenizer.enable_padding(pad_id=pad_id, length=config.max_position_embeddings)
    return tokenizer


def _fingerprint(image: ImageTower, side: int) -> str:
    """Of the weights as they were loaded, whatever the library calls them. The resized ones may differ in rounding."""
    tensors = [image.mean, image.deviation, *image.parameters()]
    digests = sorted(hashlib.sha256(tensor.detach().contiguous().numpy().data).digest() for tensor in tensors)
    return f"{hashlib.sha256(b''.join(digests)).hexdigest()[:24]}+{side}px+pictures{pictures.VERSION}"
