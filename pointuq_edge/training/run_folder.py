"""Where an unfinished run keeps its work, so that the same command can carry it on."""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pointuq_edge.errors import ModelError
from pointuq_edge.files import check_replaceable, staged_file
from pointuq_edge.geometry.preprocessing import Preprocessing
from pointuq_edge.remarks import note
from pointuq_edge.training.checkpoint import CHECKPOINT_FILES, Checkpoint
from pointuq_edge.training.devices import process_count, process_number, wait_for_all
from pointuq_edge.training.samples import Row, SampleSet


class RunFolder:
    """`OUT.unfinished`, beside the checkpoint `OUT` that it will become."""

    def __init__(self, out: Path, settings: dict[str, Any]) -> None:
        check_replaceable(out, CHECKPOINT_FILES)
        self._out, self._settings = out, json.loads(json.dumps(settings | {"processes": process_count()}))
        self._folder = Path(f"{out.resolve()}.unfinished")
        self._record, self._samples = self._folder / "settings.json", self._folder / "samples.bin"
        self.progress = self._folder / "progress.safetensors"
        check_replaceable(self._folder, frozenset(f.name for f in (self._record, self._samples, self.progress)))
        if self._record.exists():
            self._check_same_settings()
            note("resuming", f"carrying on from {self._folder}")

    def samples(self, make: Callable[[Preprocessing], Iterable[Row]], preprocessing: Preprocessing) -> SampleSet:
        wait_for_all()
        if process_number() == 0 and not (self._samples.exists() and self._record.exists()):
            self._write_samples(make(preprocessing), preprocessing)
        wait_for_all()
        try:
            return SampleSet(self._samples, preprocessing)
        except ValueError as error:
            raise ModelError(f"{self._samples}: it is damaged. Delete it, and it is made again.") from error

    def finish(self, checkpoint: Checkpoint) -> Checkpoint:
        checkpoint.save(self._out)
        shutil.rmtree(self._folder)
        return checkpoint

    def _write_samples(self, rows: Iterable[Row], preprocessing: Preprocessing) -> None:
        """The settings bind a run only once its data has been read, so a mistake in them leaves nothing behind."""
        try:
            SampleSet.write(self._samples, rows, preprocessing)
        except BaseException:
            with suppress(OSError):
                self._folder.rmdir()
            raise
        with staged_file(self._record) as staged:
            staged.write_text(json.dumps(self._settings), "utf-8")

    def _check_same_settings(self) -> None:
        earlier = json.loads(self._record.read_bytes())
        if changed := [name for name, value in self._settings.items() if earlier.get(name) != value]:
            raise ModelError(
                f"{self._folder}: this unfinished run differs in {', '.join(changed)}. "
                "Repeat its command to carry it on, or delete the folder to start again."
            )
