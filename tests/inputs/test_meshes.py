"""Meshes from CAD and from modellers."""

import numpy as np
import pytest
import trimesh
from PIL import Image

from pointuq_edge import PointUQError, collect_remarks, read_cloud
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.inputs.options import Reading
from tests.support import STEP_PREAMBLE, step_file


def step_of_a_square(unit):
    """A face of 2 by 2 units, about the origin."""
    corners = [(-1.0, -1.0, 0.0), (1.0, -1.0, 0.0), (1.0, 1.0, 0.0), (-1.0, 1.0, 0.0)]
    entities = [
        *STEP_PREAMBLE,
        "LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#8)",
        "DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.)",
        "(CONVERSION_BASED_UNIT('INCH',#9) LENGTH_UNIT() NAMED_UNIT(#10))",
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3) GLOBAL_UNIT_ASSIGNED_CONTEXT((#{11 if unit == 'in' else 8})) "
        "REPRESENTATION_CONTEXT('',''))",
        *(f"CARTESIAN_POINT('',{corner})" for corner in corners),
        "POLY_LOOP('',(#13,#14,#15,#16))",
        "FACE_OUTER_BOUND('',#17,.T.)",
        "AXIS2_PLACEMENT_3D('',#13,$,$)",
        "PLANE('',#19)",
        "FACE_SURFACE('',(#18),#20,.T.)",
        "CLOSED_SHELL('',(#21))",
        "FACETED_BREP('',#22)",
        "FACETED_BREP_SHAPE_REPRESENTATION('',(#23),#12)",
        "SHAPE_DEFINITION_REPRESENTATION(#7,#24)",
    ]
    return step_file(entities)


@pytest.mark.parametrize(("unit", "metres"), [("mm", 0.001), ("in", 0.0254)])
def test_a_step_file_says_its_own_unit(tmp_path, unit, metres):
    pytest.importorskip("cascadio")
    (path := tmp_path / "part.STEP").write_text(step_of_a_square(unit))
    for given in ("m", unit):
        np.testing.assert_allclose(np.ptp(read_cloud(path, given), axis=0) / metres, (2, 2, 0), atol=0.02)
    path.write_text(step_of_a_square(unit)[:-200])
    with pytest.raises(PointUQError, match="truncated"):
        read_cloud(path)


def test_a_glbs_parts_keep_their_places_and_their_colours(tmp_path):
    scene, red, green = trimesh.Scene(), trimesh.creation.box(), trimesh.creation.box()
    material = trimesh.visual.material.PBRMaterial(baseColorFactor=[255, 0, 0, 255])
    red.visual = trimesh.visual.TextureVisuals(material=material)
    green.visual = trimesh.visual.TextureVisuals(np.full((8, 2), 0.5), image=Image.new("RGB", (4, 4), (0, 200, 0)))
    scene.add_geometry(red)
    scene.add_geometry(green, transform=trimesh.transformations.translation_matrix((5, 0, 0)))
    scene.export(tmp_path / "pair.glb")
    scan = read_frame(tmp_path / "pair.glb", Reading())
    is_green = scan.points[:, :1] > 4
    assert is_green.sum() == 2048
    np.testing.assert_array_equal(scan.rgb, np.where(is_green, (0, 200, 0), (255, 0, 0)))


def test_a_splat_has_its_colours(tmp_path):
    properties = "".join(f"property float {name}\n" for name in ("x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2"))
    (path := tmp_path / "splat.ply").write_text(
        f"ply\nformat ascii 1.0\nelement vertex 1\n{properties}end_header\n1 2 3 9 -0.35449 -1.77245\n"
    )
    assert read_frame(path, Reading()).rgb.tolist() == [[255, 102, 0]]


def test_a_part_in_inches_is_converted_if_the_file_says_so_and_else_queried(robot, tmp_path):
    text = trimesh.creation.box([3, 2, 1]).export(file_type="obj")
    (path := tmp_path / "part.obj").write_text(f"# File units = inches\n{text}")
    np.testing.assert_allclose(np.ptp(read_cloud(path), axis=0), [0.0762, 0.0508, 0.0254])
    path.write_text(text)
    with collect_remarks() as remarks:
        robot.enroll("part", [path])
    assert any("inches" in remark.message for remark in remarks)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("flat.obj", b"v 0 0 0\nv .1 0 .1\nv 0 .1 0\nf 1 2 3\n", "is flat"),
        ("empty.stl", bytes(84), "is empty"),
        ("nan.obj", b"v 0 0 0\nv nan 0 0\nv 0 1 0\nf 1 2 3\n", "no finite area"),
        ("dangling.obj", b"v 0 0 0\nf 1 2 3\n", "vertex that the file lacks"),
        ("cut.glb", trimesh.creation.box().export(file_type="glb")[:-50], "truncated"),
        ("part.sldprt", b"?", "Export it as STEP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mesh_that_is_no_solid_is_refused_with_its_cause(robot, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PointUQError, match=f"{name}: .*{cause}"):
        robot.enroll("part", [tmp_path / name])
