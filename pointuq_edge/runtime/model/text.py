"""From words to a class: a frozen text encoder, and the projection that was trained on the base classes.

A model has one text encoder. It is the text tower of its bundle's image model, or else a sentence model on the hub.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pointuq_edge.errors import ModelError, needs_extra
from pointuq_edge.runtime.maths import unit

TEXT_GRAPH, TOKENIZER = "text_model.onnx", "tokenizer.json"


@dataclass(frozen=True)
class TextTower:
    """A bundle's own text encoder. It is large and seldom needed, so it is loaded for each reading."""

    folder: Path

    def read(self, name: str, description: str | None) -> np.ndarray:
        from pointuq_edge.runtime.model.backends.onnx_runtime import cpu_session

        with needs_extra("text", f"reading {described(name, description)!r}, which is not in the model's vocabulary,"):
            from tokenizers import Tokenizer
        tokens = Tokenizer.from_file(str(self.folder / TOKENIZER)).encode(prompt(name, description)).ids
        return cpu_session(self.folder / TEXT_GRAPH).run(None, {"tokens": np.array([tokens], np.int64)})[0][0]


@dataclass(frozen=True)
class TextProjection:
    encoder: str | None  # the Hugging Face model that its inputs come from; None for a file of word vectors
    centre: np.ndarray  # (W,) the mean vector of the base classes, which says nothing of any one
    layers: Sequence[np.ndarray]  # (inputs + 1, outputs) each, with the bias last and ReLU between them
    tower: TextTower | None = None  # the encoder itself, if the bundle holds it

    def read(self, name: str, description: str | None) -> np.ndarray:
        """(W,): the semantic vector of a class."""
        if self.tower is not None:
            return self.tower.read(name, description)
        assert self.encoder is not None
        return encode_texts(self.encoder, [described(name, description)])[0]

    def __call__(self, words: np.ndarray) -> np.ndarray:
        """(N, W) unit semantic vectors give (N, E) unit descriptors."""
        values = unit(words - self.centre)
        for depth, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ layer[:-1] + layer[-1]
        return unit(values)


def described(name: str, description: str | None) -> str:
    """A text encoder files a bare name by its use, and a description by its looks. Both together do best."""
    return name if description is None else f"{name}: {description}"


def prompt(name: str, description: str | None) -> str:
    """A text tower learnt from captions, and reads a caption best."""
    article = "an" if name[:1].lower() in "aeiou" else "a"
    return f"a photo of {article} {name}" + ("." if description is None else f", {description}.")


def encode_texts(model: str, texts: Sequence[str]) -> np.ndarray:
    """(N, W) unit vectors: mean-pooled token embeddings, which is how sentence-transformers models are read out."""
    from pointuq_edge.runtime.model.backends.onnx_runtime import cpu_session

    with needs_extra("text", f"reading {texts[0]!r}, which is not in the model's vocabulary,"):
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer
    try:
        vocabulary, graph = (hf_hub_download(model, file) for file in ("tokenizer.json", "onnx/model.onnx"))
    except Exception as error:  # the hub's errors span its own types and its HTTP client's
        raise ModelError(
            f"the text encoder {model!r} cannot be downloaded ({type(error).__name__}). Check its name and the "
            "network. Training also takes --text VECTORS.npz or --text none."
        ) from error
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    session = cpu_session(Path(graph))

    def encode(text: str) -> np.ndarray:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        hidden = session.run(None, {wanted.name: known[wanted.name] for wanted in session.get_inputs()})[0]
        return hidden[0].mean(axis=0)

    return unit(np.array([encode(text) for text in texts]))
