"""A server to test: the app in this process, or the command in another."""

import io
import json
import subprocess
import sys
import time
from functools import cache

import numpy as np
import trimesh
from PIL import Image

from pointuq_edge.simulation.changing_table import ChangingTable
from pointuq_edge.simulation.demo_objects import drill

# Where things stand in the simulated table's picture, in shares of its width and height.
PLACES = {"cereal": (0.29, 0.27), "teapot": (0.56, 0.35), "cola": (0.22, 0.63), "mug": (0.47, 0.68)}
PLACES |= {"lemonade": (0.78, 0.62)}


@cache
def table_frame():
    return ChangingTable().frame()


def track_at(picture, thing):
    """The id of the object whose mask covers that thing's place."""
    x, y = PLACES[thing]
    pixel = int(y * picture["height"]) * picture["width"] + int(x * picture["width"])
    (track,) = [each["track_id"] for each in picture["objects"] if np.searchsorted(each["runs"], pixel, "right") % 2]
    return track


def frame_files(frame):
    """By name, the bytes of a depth image, its colour and its calibration."""
    depth = np.rint(1000 * np.nan_to_num(frame.points[:, 2])).astype(np.uint16).reshape(frame.shape)
    files = {"camera.json": json.dumps(dict(zip(("fx", "fy", "cx", "cy"), frame.camera, strict=False))).encode()}
    for name, pixels in {"0-depth.png": depth, "0-color.png": frame.rgb.reshape(*frame.shape, 3)}.items():
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=0)
        files[name] = file.getvalue()
    return files


def drill_stl():
    """In millimetres."""
    corners = 1000 * drill().reshape(-1, 3)
    return trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3)).export(file_type="stl")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


class Serving:
    """`pointuq-edge serve` with these arguments. Started again, it takes the port that it had."""

    def __init__(self, *arguments):
        self.arguments, self.port = list(map(str, arguments)), 0

    def start(self):
        command = [sys.executable, "-m", "pointuq_edge", "serve", *self.arguments, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        opening, _, self.url = self.process.stdout.readline().strip().partition(" ")
        assert opening == "Open", "the server did not start"
        self.port = int(self.url.split(":")[2].partition("/")[0])
        return self

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.process.communicate(timeout=30)
            assert self.process.returncode == 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
