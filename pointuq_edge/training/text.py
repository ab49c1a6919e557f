"""Vectors for class names, from a frozen text encoder or a file of word vectors."""

import logging
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from pointuq_edge.errors import ModelError
from pointuq_edge.runtime.head import plain_name
from pointuq_edge.runtime.maths import unit

_COMMON_NAMES = Path(__file__).with_name("object_names.txt")
_log = logging.getLogger(__name__)


def word_vectors(source: str, classes: Sequence[str]) -> dict[str, np.ndarray]:
    """Unit vectors by plain name, for the classes and for other names that a robot may be taught.

    `source` is "none", an npz file of `names` and `vectors`, or a Hugging Face model with ONNX weights.
    """
    if source == "none":
        return {}
    names = [plain_name(name) for name in classes]
    if not source.lower().endswith(".npz"):
        return _encode(source, sorted({*names, *_COMMON_NAMES.read_text("utf-8").splitlines()}))
    vectors = _read(Path(source))
    missing = [name for name in names if name not in vectors]
    if len(missing) == len(names):
        raise ModelError(f"{source}: it has a vector for none of the classes. Add them, or pass --text none.")
    if missing:
        _log.warning("%s has no vector for %s, so their scans get equal weights", source, ", ".join(missing))
    return vectors


def _read(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            names, vectors = arrays["names"].astype(str), arrays["vectors"].astype(np.float32)
        if vectors.ndim != 2 or not np.isfinite(vectors).all():
            raise ValueError("vectors must be a finite table")
        return dict(zip(map(plain_name, names), unit(vectors), strict=True))
    except (OSError, ValueError, KeyError, BadZipFile) as error:
        raise ModelError(f"{path}: it holds no word vectors ({error}). Give an npz with names and vectors.") from error


def _encode(model: str, names: list[str]) -> dict[str, np.ndarray]:
    """Mean-pooled token embeddings, which is how sentence-transformers models are read out."""
    try:
        vocabulary, graph = (hf_hub_download(model, file) for file in ("tokenizer.json", "onnx/model.onnx"))
    except Exception as error:  # the hub's errors span its own types and its HTTP client's
        raise ModelError(
            f"the text encoder {model!r} cannot be downloaded ({type(error).__name__}). "
            "Check its name and the network, or pass --text VECTORS.npz or --text none."
        ) from error
    tokenizer = Tokenizer.from_file(vocabulary)
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])

    def encode(name: str) -> np.ndarray:
        tokens = tokenizer.encode(name)
        ids = np.array([tokens.ids], np.int64)[:, np.array(tokens.attention_mask, bool)]
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        hidden = session.run(None, {wanted.name: known[wanted.name] for wanted in session.get_inputs()})[0]
        return unit(hidden[0].mean(axis=0))

    return {name: encode(name) for name in names}
