"""What the tests of the store share."""

import shutil
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np

from pointuq_edge.files import cache_folder
from pointuq_edge.simulation.solids import box, solid, superquadric
from pointuq_edge.simulation.tabletop import Camera, photograph, placed


def sql(store, statement):
    with closing(sqlite3.connect(store)) as connection, connection:
        return connection.execute(statement).fetchall()


def cache_file():
    return cache_folder() / "scans" / "arrays.db"


def lose_cache():
    """As on a robot to which the store has just been copied."""
    shutil.rmtree(cache_file().parent)


def make_read_only(store):
    """Returns its bytes. Permissions do not bind root, but SQLite writes no file with a later write version."""
    content = bytearray(store.read_bytes())
    content[18] = 3
    store.write_bytes(content)
    store.chmod(0o444)
    return bytes(content)


@cache
def cluttered_frame():
    """A box, a can and a ball on a table, which are objects 1, 2 and 3."""
    shapes = [
        placed(box(0.2, 0.12, 0.08), -0.22, 0, turn=0.5),
        placed(solid([0.04, 0.04], [0, 0.12]), 0.08, 0.05),
        placed(superquadric([0.08, 0.08, 0.08]), 0.28, -0.05),
    ]
    camera = Camera(intrinsics=(262.5, 262.5, 159.5, 119.5), shape=(240, 320))
    return photograph(shapes, np.random.default_rng(0), camera=camera)
