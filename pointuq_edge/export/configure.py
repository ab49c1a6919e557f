"""Writes a bundle's settings with no new export: python -m pointuq_edge.export.configure [BUNDLE]

The command gives the bundle, or else the shipped one, this release's default settings and segmenter.
"""

import json
import shutil
import sys
from pathlib import Path

from pointuq_edge.config import Config
from pointuq_edge.runtime.model.bundle import BUNDLE_FORMAT, CONFIG, SEGMENTER
from pointuq_edge.runtime.model.folder import DEFAULT_BUNDLE
from pointuq_edge.segment.network import SHIPPED_WEIGHTS


def write_config(folder: Path, config: Config) -> None:
    """Add the settings, and the segmenter's weights that go with them."""
    (folder / CONFIG).write_text(json.dumps(config.to_json(), indent=1) + "\n", "utf-8")
    shutil.copyfile(SHIPPED_WEIGHTS, folder / SEGMENTER)


def configure(bundle: Path, config: Config) -> None:
    """Replace a bundle's settings, but for the fitted `scoring`, and renew its checksums."""
    manifest = json.loads((bundle / BUNDLE_FORMAT.manifest_name).read_bytes())
    write_config(bundle, config)
    BUNDLE_FORMAT.seal(bundle, manifest | {"format": BUNDLE_FORMAT.version})


if __name__ == "__main__":
    configure(Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_BUNDLE, Config())
