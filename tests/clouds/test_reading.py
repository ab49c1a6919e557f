import json

import numpy as np
import pytest

from pointuq_edge import PointUQError, read_cloud
from pointuq_edge.clouds.reading import READERS, read_file, read_scan
from tests.clouds.samples import CLOUDS, COLOURED, COLOURS, FILES, MESHES, POINTS, npy
from tests.support import pcd_bytes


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
    assert np.array_equal(read_scan(saved(name)).colours, COLOURS)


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
    assert len(read_file(saved("parts.obj", text)).points) == 7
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


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith(".obj")])  # OBJ states no counts.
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
        ("huge.pcd", pcd_bytes(POINTS).replace(b" 40\n", b" 9000000000\n"), "truncated"),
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
        ("transposed.npy", npy(POINTS.T), r"shape \(3, 40\)"),
        ("pickled.npy", npy(np.array([{}, {}])), "not a plain NPY"),
        ("flat.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no finite area"),
        ("photo.jpg", b"\xff\xd8", "not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_their_cause(saved, name, content, cause):
    with pytest.raises(PointUQError, match=f"{name}: .*{cause}"):
        read_cloud(saved(name, content))


def test_files_from_other_tools_read_as_independent_readers_found(data, cli):
    expectations = json.loads((data / "formats" / "expected.json").read_text())
    supported = {name: expected for name, expected in expectations.items() if name.endswith(tuple(READERS))}
    assert len(supported) >= 25
    for name, expected in supported.items():
        found = json.loads(cli("info", data / "formats" / name, "--json").out)
        assert found["points"] == expected["n_finite"], name
        for ours, theirs in (("centroid", "centroid"), ("min", "bbox_min"), ("max", "bbox_max")):
            assert found[ours] == pytest.approx(expected[theirs], abs=1e-5), name
