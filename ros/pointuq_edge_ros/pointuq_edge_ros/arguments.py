"""Parameters as people write them. ROS refuses a list such as [0, 1.5], and passes over a mistyped name."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from pointuq_edge import PointUQError
from pointuq_edge_ros.settings import Settings

_NAMES = [*(each.name for each in fields(Settings)), "use_sim_time"]
_SLIP = 0.85  # the likeness from which a name is one of ours, mistyped. A file may also hold other nodes' names


def checked_arguments(arguments: Sequence[str], scratch: Path) -> Iterator[str]:
    """The command line for `rclpy.init`. A parameter file that must change is copied into `scratch`."""
    for place, (option, argument) in enumerate(zip(["", *arguments], arguments, strict=False)):
        if option == "--params-file":
            yield str(_checked_file(Path(argument), scratch / f"{place}.yaml"))
        elif option in ("-p", "--param") and ":=" in argument:
            name, text = argument.split(":=", 1)
            _check_name(name, "the command line")
            yield f"{name}:={_even(value)}" if _is_mixed(value := _parsed(text, name)) else argument
        else:
            yield argument


def _checked_file(file: Path, copy: Path) -> Path:
    try:
        content = _parsed(file.read_text("utf-8-sig"), file)
    except (OSError, UnicodeError) as error:
        raise PointUQError(f"{file}: the parameter file cannot be read ({error}). Check its path.") from error
    for section in content if isinstance(content, dict) else ():
        if str(section).endswith(("*", "pointuq_edge")) and isinstance(content[section], dict):
            for name in content[section].get("ros__parameters") or ():
                _check_name(str(name), file)
    if not _has_mixed_list(content):
        return file
    copy.write_text(yaml.safe_dump(_even(content), allow_unicode=True, sort_keys=False), "utf-8")
    return copy


def _check_name(name: str, source: object) -> None:
    if name not in _NAMES and (meant := difflib.get_close_matches(name, _NAMES, 1, _SLIP)):
        raise PointUQError(f"{source}: there is no parameter {name!r}. Did you mean {meant[0]}?")


def _parsed(text: str, source: object) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise PointUQError(f"{source}: it is not valid YAML. Mend this: {error}") from error


def _is_mixed(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {int, float}


def _has_mixed_list(value: Any) -> bool:
    return any(map(_has_mixed_list, value.values())) if isinstance(value, dict) else _is_mixed(value)


def _even(value: Any) -> Any:
    """The same, with floats throughout each list that mixes them with integers."""
    if isinstance(value, dict):
        return {key: _even(each) for key, each in value.items()}
    return list(map(float, value)) if _is_mixed(value) else value
