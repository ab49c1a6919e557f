"""ROS 1 bags, ROS 2 bags and MCAP files, as topics and streams of messages.

A ROS 2 bag is read from its files alone. Its metadata.yaml is missing if the recorder was killed, and after a reindex
it may list the files out of order or forget their compression.
"""

import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pointuq_edge.errors import ScanError, library_errors, needs_extra
from pointuq_edge.remarks import warn

_BAG_FILE = re.compile(r"(?P<name>.*?)(_(?P<number>\d+))?\.(?P<kind>bag|mcap|db3)(\.zstd?|\.active)?", re.IGNORECASE)
_ZSTD, _MCAP = b"\x28\xb5\x2f\xfd", b"\x89MCAP0\r\n"


class Record(NamedTuple):
    """A message that is not yet decoded."""

    time: float  # when the recorder took it, in seconds
    data: bytes
    kind: str  # its type: "sensor_msgs/msg/Image"
    encoding: str  # "cdr" or "ros1"

    def decode(self) -> Any:
        with library_errors("Record it again."):
            data = _zstd().decompressobj().decompress(self.data) if self.data[:4] == _ZSTD else self.data
            return _deserialised(data, self.kind, self.encoding)


class Recording(NamedTuple):
    topics: dict[str, str]  # each one's type, without its package: "Image"
    records: Callable[[str], Iterator[Record]]


def decodable(records: Iterator[Record]) -> Iterator[tuple[Record, Any]]:
    """Those that are not damaged, each with its message."""
    for record in records:
        with suppress(ScanError):
            yield record, record.decode()


def is_bag(path: Path) -> bool:
    """A ROS 2 bag may be a folder."""
    return bool(_parts(path) if path.is_dir() else _BAG_FILE.fullmatch(path.name))


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    files = _parts(path) if path.is_dir() else [path]
    if path.is_dir():
        _warn_of_missing_parts(path, files)
    with ExitStack() as stack:
        parts = [_open_part(file, stack) for file in files]
        topics = {topic: kind for part in parts for topic, kind in part.topics.items()}
        yield Recording(
            topics, lambda topic: (r for part in parts if topic in part.topics for r in part.records(topic))
        )


def _parts(folder: Path) -> list[Path]:
    """The files of one ROS 2 recording, in order. A folder of separate recordings, or of other scans, has none."""
    try:
        files = [file for file in folder.iterdir() if not file.name.startswith((".", "metadata.yaml"))]
    except OSError:  # whoever reads it as a folder of scans says why
        return []
    names = {file: name for file in files if (name := _BAG_FILE.fullmatch(file.name)) and name["kind"].lower() != "bag"}
    if not (folder / "metadata.yaml").is_file():
        others = [file for file in files if file not in names and not file.name.endswith(("-wal", "-shm", "-journal"))]
        is_split = len({name["name"] for name in names.values()}) == 1 and all(n["number"] for n in names.values())
        if others or not is_split or len(names) < 2:
            return []
    # Playing a compressed bag leaves each file's plain copy beside it.
    plain = [file for file in names if file.with_suffix("") not in names]
    return sorted(plain, key=lambda file: (names[file]["name"], int(names[file]["number"] or 0)))


def _warn_of_missing_parts(folder: Path, files: list[Path]) -> None:
    metadata = folder / "metadata.yaml"
    text = metadata.read_text("utf-8", errors="replace") if metadata.is_file() else ""
    listed = set(re.findall(r"[^\s/\"']+\.(?:db3|mcap)", text))
    if len(listed) > len(files):
        missing = sorted(name for name in listed if not any(file.name.startswith(name) for file in files))
        warn("bag-incomplete", f"{folder}: the bag lacks {', '.join(missing)}, so only the rest is read")


def _open_part(path: Path, stack: ExitStack) -> Recording:
    if path.suffix.lower() in (".zstd", ".zst"):
        plain = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pointuq-bag-")), path.stem)
        _decompress(path, plain)
        path = plain
    if path.stat().st_size == 0:  # a recorder that is killed as it splits leaves one
        warn("bag-incomplete", f"{path}: skipped, as it is empty")
        return Recording({}, lambda _: iter(()))
    opener = {".mcap": _mcap, ".db3": _sqlite}.get(path.suffix.lower(), _ros1)
    return opener(path, stack)


def _decompress(packed: Path, plain: Path) -> None:
    with packed.open("rb") as source, plain.open("wb") as target:
        try:
            shutil.copyfileobj(_zstd().stream_reader(source, read_across_frames=True), target)
        except OSError as error:
            raise ScanError(
                f"it cannot be unpacked into {plain.parent.parent} ({error.strerror}). Point TMPDIR to more room."
            ) from error


def _ros1(path: Path, stack: ExitStack) -> Recording:
    with needs_extra("formats", f"{path}: a bag"):
        from rosbags.rosbag1 import Reader, ReaderError
    try:
        reader = stack.enter_context(Reader(path))
    except ReaderError as error:
        if "not indexed" in str(error):
            raise ScanError("its recorder was stopped before it wrote the index. Run `rosbag reindex`.") from error
        if "magic" in str(error):
            raise ScanError("it is not a ROS 1 bag. Give it the extension of its format, or copy it again.") from error
        if "ncrypt" in str(error):
            raise ScanError("it is encrypted. Run `rosbag decrypt`.") from error
        raise

    def records(topic: str) -> Iterator[Record]:
        for where, time, data in reader.messages([each for each in reader.connections if each.topic == topic]):
            yield Record(time / 1e9, data, where.msgtype, "ros1")

    return Recording({each.topic: _bare(each.msgtype) for each in reader.connections if each.msgcount}, records)


def _sqlite(path: Path, stack: ExitStack) -> Recording:
    # A killed recorder leaves its last messages in a log beside the file. Without one, nothing need be locked or made.
    has_log = any(path.with_name(path.name + ending).exists() for ending in ("-wal", "-journal"))
    address = f"{path.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    database = stack.enter_context(closing(sqlite3.connect(address, uri=True, check_same_thread=False)))
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'topics'").fetchone():
        raise ScanError("it is a database, but not a ROS 2 bag. Check the path.")
    topics = database.execute(
        "SELECT id, name, type, serialization_format FROM topics WHERE id IN (SELECT topic_id FROM messages)"
    ).fetchall()

    def records(topic: str) -> Iterator[Record]:
        types = {number: (kind, encoding) for number, name, kind, encoding in topics if name == topic}
        query = (
            "SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN (SELECT id FROM topics WHERE name = ?)"
        )
        for number, time, data in database.execute(f"{query} ORDER BY timestamp", (topic,)):
            yield Record(time / 1e9, data, *types[number])

    return Recording({name: _bare(kind) for _, name, kind, _ in topics}, records)


def _mcap(path: Path, _: ExitStack) -> Recording:
    with needs_extra("formats", f"{path}: MCAP"):
        from mcap.exceptions import EndOfFile
        from mcap.reader import NonSeekingReader, SeekingReader

    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MCAP), 0))
        is_finished = file.read() == _MCAP
        file.seek(0)
        summary = SeekingReader(file).get_summary() if is_finished else None

    def stream(topics: list[str] | None) -> Iterator[Any]:
        # Sorting by time is streamed only where there is an index.
        is_indexed = bool(summary and summary.chunk_indexes)
        with path.open("rb") as file, suppress(*() if is_finished else (EndOfFile, struct.error)):
            reader = (SeekingReader if is_indexed else NonSeekingReader)(file, validate_crcs=True)
            yield from reader.iter_messages(topics, log_time_order=is_indexed)

    def records(topic: str) -> Iterator[Record]:
        for schema, channel, message in stream([topic]):
            yield Record(message.log_time / 1e9, message.data, schema.name, channel.message_encoding)

    if summary and summary.channels and summary.schemas and summary.statistics:
        used = [each for each in summary.channels.values() if summary.statistics.channel_message_counts.get(each.id)]
        schemas = {channel.topic: summary.schemas.get(channel.schema_id) for channel in used}
    else:
        schemas = {channel.topic: schema for schema, channel, _ in stream(None)}
    if not is_finished:
        if not schemas:
            raise ScanError("it is truncated before its first message. Copy it again.")
        warn("bag-incomplete", f"{path}: it is truncated, as when a recorder is killed, and is read as far as it goes")
    return Recording({topic: _bare(schema.name) for topic, schema in schemas.items() if schema}, records)


def _deserialised(data: bytes, kind: str, encoding: str) -> Any:
    if encoding not in ("cdr", "ros1"):
        raise ScanError(f"its messages are encoded as {encoding!r}. Record them from ROS 1 or ROS 2.")
    name = f"{kind.partition('/')[0]}/msg/{_bare(kind)}"
    types = _standard_types(encoding)
    deserialise = types.deserialize_cdr if encoding == "cdr" else types.deserialize_ros1
    if name == "sensor_msgs/msg/Image" and encoding == "ros1":
        with suppress(Exception):
            return deserialise(data, name)
        name = "realsense_msgs/msg/Image"
    return deserialise(data, name)


@cache
def _standard_types(encoding: str) -> Any:
    """Only standard messages are ever decoded, and bags from before ROS 2 Iron do not hold their definitions."""
    with needs_extra("formats", "a bag"):
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    types = get_typestore(Stores.ROS2_HUMBLE if encoding == "cdr" else Stores.ROS1_NOETIC)
    # The RealSense SDK ends each Image with its depth step, and leaves that out of the definition.
    fields = "std_msgs/Header header, uint32 height, uint32 width, string encoding, uint8 is_bigendian, uint32 step"
    definition = f"{fields}, uint8[] data, float32 depth_units".replace(", ", "\n")
    types.register(get_types_from_msg(definition, "realsense_msgs/msg/Image"))
    return types


def _zstd() -> Any:
    with needs_extra("formats", "a compressed bag"):
        import zstandard
    return zstandard.ZstdDecompressor()


def _bare(message_type: str) -> str:
    return message_type.rpartition("/")[2]
