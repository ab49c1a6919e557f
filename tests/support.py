from unittest.mock import patch

import numpy as np

from pointuq_edge.simulation.everyday import EVERYDAY_SHAPES
from pointuq_edge.simulation.scanner import Scanner

# Entities 1 to 8 of a STEP file: one product, and the millimetre.
STEP_PREAMBLE = (
    "APPLICATION_CONTEXT('design')",
    "PRODUCT_CONTEXT('',#1,'mechanical')",
    "PRODUCT('a','a','',(#2))",
    "PRODUCT_DEFINITION_FORMATION('','',#3)",
    "PRODUCT_DEFINITION_CONTEXT('part definition',#1,'design')",
    "PRODUCT_DEFINITION('design','',#4,#5)",
    "PRODUCT_DEFINITION_SHAPE('','',#6)",
    "(LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.))",
)


def scans_of(shape, count, seed=0):
    rng, scanner = np.random.default_rng(seed), Scanner(shape)
    return [scanner.scan(rng, "structured_light") for _ in range(count)]


def everyday_scans(name, count, seed=0):
    """One scan each of `count` different objects of a base class."""
    rng = np.random.default_rng(seed)
    return [Scanner(EVERYDAY_SHAPES[name](rng)).scan(rng, "structured_light") for _ in range(count)]


def pcd_bytes(points):
    header = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {len(points)}\nHEIGHT 1\nPOINTS {len(points)}\nDATA binary\n"
    return header.encode() + np.asarray(points, "<f4").tobytes()


def step_file(entities):
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    data = "".join(f"#{number}={entity};\n" for number, entity in enumerate(entities, 1))
    return f"ISO-10303-21;\nHEADER;\n{header}\nENDSEC;\nDATA;\n{data}ENDSEC;\nEND-ISO-10303-21;\n"


def write_scans(folder, scans):
    folder.mkdir(parents=True, exist_ok=True)
    for number, scan in enumerate(scans):
        (folder / f"{number}.pcd").write_bytes(pcd_bytes(scan))
    return folder


def write_class_folders(root, names, count):
    for name in names:
        write_scans(root / name, everyday_scans(name, count))
    return root


def probing_briefly():
    """`export` checks its graph on 32 scans and not 256, for the tests that are about something else."""
    return patch("pointuq_edge.export.drift._GROUPS", 4)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
