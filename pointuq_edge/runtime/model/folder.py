"""What bundles and checkpoints share: a folder with a versioned manifest and a checksum for every file."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pointuq_edge.errors import ModelError

CHECKSUMS = "SHA256SUMS"
DEFAULT_BUNDLE = Path(__file__).parents[2] / "models" / "bundle"
DEFAULT_CHECKPOINT = DEFAULT_BUNDLE.with_name("checkpoint")


@dataclass(frozen=True)
class FolderFormat:
    kind: str
    version: int
    remedy: str

    @property
    def manifest_name(self) -> str:
        return f"{self.kind}.json"

    def seal(self, folder: Path, manifest: dict[str, Any]) -> None:
        """Add the manifest and the checksums to a folder that holds everything else."""
        text = json.dumps({"format": self.version, **manifest}, indent=1)
        (folder / self.manifest_name).write_text(text + "\n", "utf-8")
        files = sorted(file for file in folder.iterdir() if file.name != CHECKSUMS)
        lines = [f"{file_digest(file)}  {file.name}\n" for file in files]
        (folder / CHECKSUMS).write_text("".join(lines), "utf-8")

    def read(self, folder: Path) -> dict[str, Any]:
        """The folder's manifest, once its version and checksum hold."""
        path = folder / self.manifest_name
        if not path.is_file():
            raise ModelError(f"{folder}: this is not a {self.kind}, as it has no {path.name}. {self.remedy}")
        try:
            manifest = json.loads(path.read_bytes())
            newer = manifest["format"] > self.version
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged(path, "it is not readable as a manifest") from error
        if newer:
            raise ModelError(
                f"{path}: it has format {manifest['format']}, and this release reads up to {self.version}. "
                "Upgrade pointuq-edge."
            )
        self.verify(path)
        return manifest

    def verify(self, *files: Path) -> None:
        for file in files:
            try:
                listing = (file.parent / CHECKSUMS).read_text("utf-8", errors="replace")
                digest = file_digest(file)
            except OSError as error:
                raise self._damaged(error.filename, error.strerror) from error
            if f"{digest}  {file.name}" not in listing.splitlines():
                raise self._damaged(file, f"it does not match its checksum in {CHECKSUMS}")

    def _damaged(self, file: Path, cause: str | None) -> ModelError:
        return ModelError(f"{file}: the {self.kind} is damaged ({cause}). Copy it again. {self.remedy}")


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
