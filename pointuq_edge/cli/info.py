"""The command that describes a file."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pointuq_edge.cli import options
from pointuq_edge.cli.output import show_json, show_table
from pointuq_edge.cli.reading_options import of_files
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans


@options.sharing(reading=of_files)
def info(
    reading: Reading,
    file: Annotated[Path, typer.Argument(help="A cloud, a mesh, a depth image or a bag.", show_default=False)],
    json: options.Json = False,
) -> None:
    """Count a file's finite points and give their bounds, in the file's own units. Of a bag, its first cloud's."""
    cloud = next(read_scans(file, reading, spread=False))
    finite = cloud.points[np.isfinite(cloud.points).all(axis=1)]
    counts = {
        "points": len(finite),
        "non_finite": len(cloud.points) - len(finite),
        "at_origin": int((finite == 0).all(axis=1).sum()),
        "faces": 0 if cloud.faces is None else len(cloud.faces),
    }
    bounds = dict.fromkeys(("centroid", "min", "max"))
    if len(finite):
        # Dividing first keeps the sum finite, whatever the values.
        found = ((finite / len(finite)).sum(axis=0), finite.min(axis=0), finite.max(axis=0))
        bounds = {name: values.tolist() for name, values in zip(bounds, found, strict=True)}
    has_colour = cloud.rgb is not None or cloud.texture is not None
    if json:
        show_json({"source": str(file), **counts, **bounds, "rgb": has_colour, "shape": cloud.shape})
        return
    coordinates = [(name, "  ".join(f"{value:.4f}" for value in values)) for name, values in bounds.items() if values]
    image = [] if cloud.shape is None else [("image", f"{cloud.shape[1]}×{cloud.shape[0]}")]
    show_table([("source", file), *counts.items(), *image, ("colour", "yes" if has_colour else "no"), *coordinates])
