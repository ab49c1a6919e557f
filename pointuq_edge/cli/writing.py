"""The files that commands write.

Each kind bears a signature, and replaces only a file that has it. So no output can overwrite an input or the store,
however that was found or linked.
"""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pointuq_edge.errors import PointUQError
from pointuq_edge.files import staged_file

if TYPE_CHECKING:
    from PIL import Image

_SIGNED_WITHIN = 1024  # bytes from the start


@dataclass(frozen=True)
class Output:
    what: str
    suffixes: tuple[str, ...]
    signature: str

    def check(self, file: Path | None) -> None:
        """Call it before the work too, so that none is wasted."""
        if file is None:
            return
        if file.suffix.lower() not in self.suffixes:
            raise PointUQError(f"{file}: for a {self.what}, give a name that ends in {self.suffixes[0]}.")
        if file.exists() and not (file.is_file() and self._may_replace(file)):
            raise PointUQError(
                f"{file}: this exists and is not a {self.what} that was written here, so it may be one of the scans "
                "or belong to one. Give another name, or delete it."
            )

    def write(self, file: Path, content: bytes) -> None:
        """All of it or none. The content must bear the signature."""
        self.check(file)
        with staged_file(file.resolve()) as staged:
            staged.write_bytes(content)

    def write_picture(self, first: Path, picture: "Image.Image", number: int = 1) -> None:
        """The later ones of a series get -2, -3 and so on."""
        from PIL import PngImagePlugin

        (notes := PngImagePlugin.PngInfo()).add_text("Software", self.signature)
        picture.save(content := io.BytesIO(), "PNG", pnginfo=notes, optimize=picture.mode == "P")
        self.write(first if number == 1 else first.with_stem(f"{first.stem}-{number}"), content.getvalue())

    def _may_replace(self, file: Path) -> bool:
        with file.open("rb") as opened:
            start = opened.read(_SIGNED_WITHIN)
        return not start or self.signature.encode() in start


PICTURE = Output("picture of detections", (".png",), "pointuq-edge detect")
SHEET = Output("sheet of scans", (".png",), "pointuq-edge contact sheet")
MODEL = Output("model", (".ply",), "pointuq-edge model")
HTML_REPORT = Output("report", (".html", ".htm"), "pointuq-edge evaluation")
BENCH_REPORT = Output("report", (".md",), "pointuq-edge bench")
BOP_RESULTS = Output("file of BOP results", (".csv",), "scene_id,im_id,obj_id,score,R,t,time")
