"""Export targets. The wheel carries the recipes that the repository keeps in `export/`."""

from dataclasses import dataclass
from pathlib import Path

import tomli

import pointuq_edge
from pointuq_edge.errors import PointUQError

_ALIASES = {"jetson-orin": "cuda", "jetson-thor": "cuda"}  # one float16 graph serves every GPU


@dataclass(frozen=True)
class Recipe:
    name: str
    device: str  # cpu or gpu
    precision: str  # fp32, fp16 or int8
    max_feature_error: float
    min_label_agreement: float
    native_int8: bool = False  # whether a CPU gets the encoder in int8 too, within the limits of cpu-int8

    @staticmethod
    def load(target: str) -> "Recipe":
        """A built-in target by name, or a TOML file."""
        built_in = {file.stem: file for root in pointuq_edge.__path__ for file in Path(root).glob("targets/*.toml")}
        built_in |= {alias: built_in[name] for alias, name in _ALIASES.items()}
        path = built_in.get(target, Path(target))
        try:
            recipe = Recipe(Path(target).stem, **tomli.loads(path.read_text("utf-8-sig")))
            if recipe.device not in ("cpu", "gpu") or recipe.precision not in ("fp32", "fp16", "int8"):
                raise ValueError("device must be cpu or gpu, and precision fp32, fp16 or int8")
            if not (recipe.max_feature_error > 0 and 0 <= recipe.min_label_agreement <= 1):
                raise ValueError("max_feature_error must be above 0, and min_label_agreement within 0 to 1")
        except (OSError, ValueError, TypeError) as error:
            names = ", ".join(sorted(built_in))
            raise PointUQError(
                f"{target}: this is not a target ({error}). Use one of {names}, or a TOML file."
            ) from error
        return recipe
