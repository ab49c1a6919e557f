import json
import os
import struct
import subprocess
import sys

import numpy as np
import pytest

from pointuq_edge import PointUQError, read_cloud
from pointuq_edge.inputs.options import Reading
from pointuq_edge.inputs.reading import read_scans
from tests.inputs.samples import CLOUDS, COLOURED, COLOURS, FILES, MESHES, POINTS, las, npy, table
from tests.support import pcd_bytes

UNCOUNTED = (".obj", ".xyz", ".xyzrgb", ".csv", ".bin")  # These formats do not state their length.


@pytest.fixture
def saved(tmp_path):
    def save(name, content=None):
        (tmp_path / name).write_bytes(FILES[name] if content is None else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", CLOUDS)
def test_every_format_gives_the_same_points(saved, name):
    points = read_cloud(saved(name))
    assert points.dtype == np.float64
    assert np.array_equal(points, POINTS)


@pytest.mark.parametrize("name", COLOURED)
def test_colours_are_read(saved, name):
    assert np.array_equal(next(read_scans(saved(name), Reading(), spread=False)).rgb, COLOURS)


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_gives_points_spread_over_its_surface(saved, name):
    points = read_cloud(saved(name))
    np.testing.assert_allclose(np.abs(points).max(axis=1), 1)
    np.testing.assert_allclose(np.isclose(points, 1).mean(axis=0), 1 / 6, atol=0.002)


def test_obj_parts_polygons_and_relative_indices(saved):
    text = b"""mtllib missing.mtl
o square\nusemtl a\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nf -4/1 -3/1 -2/1 -1/1
o triangle\nusemtl b\nv 0 0 5\nv 1 0 5\nv 0 2 5\nf -3//1 -2//1 -1//1
"""
    assert len(next(read_scans(saved("parts.obj", text), Reading(), spread=False)).points) == 7
    heights = read_cloud(saved("parts.obj", text))[:, 2]
    assert (heights == 0).sum() == (heights == 5).sum() == 2048


@pytest.mark.parametrize("name", ["ascii.pcd", "ascii.ply", "cube.obj", "cube.off", "ascii.stl"])
@pytest.mark.parametrize(
    "resave", [lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), lambda text: text.replace(b"\n", b" \n\n")]
)
def test_text_files_survive_windows_and_blank_lines(saved, name, resave):
    expected = read_cloud(saved(name))
    assert np.array_equal(read_cloud(saved(name, resave(FILES[name]))), expected)


def test_every_row_is_kept_and_units_are_converted(saved):
    rows = [[1000, 2000, 3000], [np.nan] * 3, [0, 0, 0]]
    path = saved("mm.pcd", pcd_bytes(rows))
    np.testing.assert_allclose(read_cloud(path, units="mm"), [[1, 2, 3], [np.nan] * 3, [0, 0, 0]])
    with pytest.raises(PointUQError, match="'furlong' is not a unit"):
        read_cloud(path, units="furlong")


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith(UNCOUNTED)])
def test_a_truncated_file_is_never_read_as_a_smaller_one(saved, name):
    for share in np.linspace(0, 0.93, 40):
        with pytest.raises(PointUQError, match=name):
            read_cloud(saved(name, FILES[name][: int(share * len(FILES[name]))]))


@pytest.mark.parametrize("name", FILES)
def test_a_corrupted_file_gives_points_or_a_typed_error(saved, name):
    rng = np.random.default_rng(0)
    for _ in range(150):
        content = bytearray(FILES[name])
        for place in rng.integers(min(len(content), rng.choice([200, 10_000])), size=2):
            content[place] = rng.choice([rng.integers(256), *b"0199-. \n"])
        try:
            assert read_cloud(saved(name, bytes(content))).shape[1] == 3
        except PointUQError as error:
            assert name in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("huge.pcd", pcd_bytes(POINTS).replace(b" 40\n", b" 9000000000\n"), "the limit is"),
        ("extra.pcd", pcd_bytes(POINTS).replace(b" 40\n", b" 20\n"), "longer than its header"),
        ("none.pcd", pcd_bytes(POINTS).replace(b" 40\n", b" 0\n"), "longer than its header"),
        ("at_odds.pcd", pcd_bytes(POINTS).replace(b"POINTS 40", b"POINTS 20"), "WIDTH times HEIGHT"),
        ("normals.pcd", pcd_bytes(POINTS).replace(b"x y z", b"nx ny nz"), "x, y and z"),
        ("commas.pcd", FILES["ascii.pcd"].replace(b".", b","), "could not convert"),
        ("commas.ply", FILES["ascii.ply"].replace(b".", b","), "malformed"),
        ("commas.obj", FILES["cube.obj"].replace(b".", b","), "malformed"),
        ("commas.off", FILES["cube.off"].replace(b".", b","), "malformed"),
        ("commas.stl", FILES["ascii.stl"].replace(b".", b","), "malformed"),
        ("extra.ply", FILES["ascii.ply"].replace(b"vertex 40", b"vertex 20"), "longer than its header"),
        ("huge.ply", FILES["cube.ply"].replace(b"face 12", b"face 9000000000"), "truncated"),
        ("dangling.ply", FILES["ascii_cube.ply"].replace(b"\n3 1 ", b"\n3 8 "), "vertex that the file lacks"),
        ("pickled.npy", npy(np.array([{}, {}])), "not a plain NPY"),
        ("flat.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no finite area"),
        ("records.las", FILES["plain.las"][:103] + b"0" + FILES["plain.las"][104:], "claims more than the file holds"),
        ("photo.jpg", b"\xff\xd8", "not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_their_cause(saved, name, content, cause):
    with pytest.raises(PointUQError, match=f"{name}: .*{cause}"):
        read_cloud(saved(name, content))


def test_files_from_other_tools_read_as_independent_readers_found(data, cli):
    expectations = json.loads((data / "formats" / "expected.json").read_text())
    clouds = {name: each.get("messages", [each])[0] for name, each in expectations.items() if not each.get("sidecar")}
    assert len(clouds) >= 43
    for name, expected in clouds.items():
        topic = ["--topic", expected["topic"]] if "topic" in expected else []
        result = cli("info", data / "formats" / name, *topic, "--json")
        assert result.code == 0, result.err
        found = json.loads(result.out)
        assert found["points"] == expected["n_finite"], name
        for ours, theirs in (("centroid", "centroid"), ("min", "bbox_min"), ("max", "bbox_max")):
            assert found[ours] == pytest.approx(expected.get(theirs), abs=1e-5), name


def test_a_header_that_claims_billions_is_refused_under_a_memory_cap(saved):
    survey = bytearray(FILES["plain.las"])
    struct.pack_into("<I", survey, 107, 4_000_000_000)
    claims = {
        "huge.pcd": pcd_bytes(POINTS).replace(b" 40\n", b" 4000000000\n"),
        "large.pcd": pcd_bytes(POINTS).replace(b" 40\n", b" 99000000\n"),
        "huge.ply": FILES["little.ply"].replace(b"vertex 40", b"vertex 4000000000"),
        "huge.off": FILES["cube.off"].replace(b"8 12", b"4000000000 12"),
        "huge.stl": FILES["cube.stl"][:80] + struct.pack("<I", 4_000_000_000) + FILES["cube.stl"][84:],
        "huge.npy": FILES["plain.npy"].replace(b"(40, 3), }        ", b"(4000000000, 3), }"),
        "huge.pts": b"4000000000\n1 2 3\n",
        "huge.las": bytes(survey),
    }
    files = [saved(name, content) for name, content in claims.items()]
    capped = ["bash", "-c", 'ulimit -d 1000000 && exec "$@"', "-", sys.executable, "-m", "pointuq_edge", "classify"]
    result = subprocess.run([*capped, *files], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    for file, message in zip(files, result.stderr.splitlines(), strict=True):
        assert message.startswith(f"error: {file}: ") and "memory" not in message.partition(".")[2]


@pytest.mark.parametrize("name", ["map.las", "map.laz", "map.xyz"])
def test_map_coordinates_keep_their_millimetres(saved, name):
    points = np.round(POINTS, 3) + np.array([650_000, 5_400_000, 100])
    content = table(points, " ") if name == "map.xyz" else las(points, 0.001, compressed=name == "map.laz")
    np.testing.assert_allclose(read_cloud(saved(name, content)), points, rtol=0, atol=1e-6)


def test_an_ascii_terminal_gets_plain_signs_and_escapes(saved):
    command = [sys.executable, "-m", "pointuq_edge", "info", saved("Küche.pcd", FILES["binary.pcd"])]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0 and "K\\xfcche.pcd" in result.stdout and "10x4" in result.stdout


def test_running_out_of_memory_is_a_typed_error(robot):
    with pytest.raises(PointUQError, match="out of memory"):
        robot.classify(np.broadcast_to(np.float32(1), (10**16, 3)))


def test_the_limit_on_points_holds_in_every_format(saved, monkeypatch):
    monkeypatch.setattr("pointuq_edge.inputs.arrays.MAX_POINTS", 35)
    for name in CLOUDS:
        with pytest.raises(PointUQError, match="the limit is 35"):
            read_cloud(saved(name))
