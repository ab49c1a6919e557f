"""ROS 1 bags, ROS 2 bags and MCAP files, as topics and streams of decoded messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pointuq_edge.errors import ScanError, needs_extra


class Recording(NamedTuple):
    topics: dict[str, str]  # each one's type, without its package: "Image"
    messages: Callable[[str, int], Iterator[Any]]  # every n-th message of a topic; the others are not decoded


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    with needs_extra("formats", f"{path}: a bag"):
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    if path.suffix.lower() == ".mcap":
        yield _mcap(path)
        return
    # Bags from before ROS 2 Iron do not hold their types.
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:

        def messages(topic: str, every: int) -> Iterator[Any]:
            stream = reader.messages([connection for connection in reader.connections if connection.topic == topic])
            return (reader.deserialize(data, where.msgtype) for where, _, data in islice(stream, 0, None, every))

        yield Recording({c.topic: _bare(c.msgtype) for c in reader.connections if c.msgcount}, messages)


def _mcap(path: Path) -> Recording:
    """rosbags refuses an MCAP file that holds ROS 1 messages, so here it only decodes."""
    with needs_extra("formats", f"{path}: MCAP"):
        from mcap.reader import make_reader

    def messages(topic: str, every: int) -> Iterator[Any]:
        with path.open("rb") as file:
            stream = make_reader(file, validate_crcs=True).iter_messages([topic], log_time_order=indexed)
            for schema, channel, message in islice(stream, 0, None, every):
                assert schema is not None
                yield _decoder(channel.message_encoding, schema.name, schema.data)(message.data)

    with path.open("rb") as file:
        reader = make_reader(file)
        summary = reader.get_summary()
        # Sorting by time is streamed only where there is an index.
        indexed = bool(summary and summary.chunk_indexes)
        if summary and summary.channels and summary.schemas and summary.statistics:
            used = [c for c in summary.channels.values() if summary.statistics.channel_message_counts.get(c.id)]
            schemas = {channel.topic: summary.schemas.get(channel.schema_id) for channel in used}
        else:
            schemas = {channel.topic: schema for schema, channel, _ in reader.iter_messages(log_time_order=False)}
    return Recording({topic: _bare(schema.name) for topic, schema in schemas.items() if schema}, messages)


@cache
def _decoder(encoding: str, schema: str, definition: bytes) -> Callable[[bytes], Any]:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    name = f"{schema.partition('/')[0]}/msg/{_bare(schema)}"
    if encoding == "cdr":
        standard = get_typestore(Stores.ROS2_HUMBLE)
        return lambda data: standard.deserialize_cdr(data, name)
    if encoding != "ros1":
        raise ScanError(f"its messages are encoded as {encoding!r}. Record them from ROS 1 or ROS 2.")
    own = get_typestore(Stores.EMPTY)
    own.register(get_types_from_msg(definition.decode(), name))
    return lambda data: own.deserialize_ros1(data, name)


def _bare(message_type: str) -> str:
    return message_type.rpartition("/")[2]
