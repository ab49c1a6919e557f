"""A RealSense camera, or a file that its SDK recorded, through pyrealsense2."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pointuq_edge.errors import ScanError, needs_extra
from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.intake import read_frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.web.sources.contract import Kind

_WAIT_MILLISECONDS = 5000  # for a frame, as the SDK does by default. The first one takes longest


class RealSense:
    """`which` is a serial number, a recording's path, or empty for the first camera that is found."""

    def __init__(self, which: str, reading: Reading) -> None:
        try:
            with needs_extra("realsense", "a RealSense"):
                import pyrealsense2
        except ImportError as error:
            raise ScanError(f"pyrealsense2 does not load ({error}). On Debian, install libusb-1.0-0.") from error
        self._rs, self._which, self._reading = pyrealsense2, which, reading
        self.kind: Kind = "camera" if not which or which.isalnum() else "recording"
        if self.kind == "recording" and not Path(which).is_file():
            raise ScanError(f"{which}: there is no such file. Give a RealSense recording, or a serial number.")
        self.name = str(Path(which).resolve()) if self.kind == "recording" else f"RealSense {which}".strip()

    def frames(self) -> Generator[Cloud, None, None]:
        pipeline, aligned = self._rs.pipeline(), self._rs.align(self._rs.stream.color)
        try:
            device = pipeline.start(self._config()).get_device()
            try:
                if self.kind == "recording":
                    device.as_playback().set_real_time(False)  # or frames would go by during a pause
                while True:
                    frames = pipeline.wait_for_frames(_WAIT_MILLISECONDS)
                    yield self._cloud(frames if self._reading.rgb is False else aligned.process(frames))
            finally:
                pipeline.stop()
        except RuntimeError as error:
            advice = "Check its cable, and that no other program uses it." if self.kind == "camera" else "Check it."
            raise ScanError(f"{self.name} gives no frames ({str(error).rstrip('.')}). {advice}") from error

    def _config(self) -> Any:
        rs, config = self._rs, self._rs.config()
        if self.kind == "recording":
            config.enable_device_from_file(self._which)
        elif self._which:
            config.enable_device(self._which)
        config.enable_stream(rs.stream.depth)
        if self._reading.rgb is not False:
            config.enable_stream(rs.stream.color, rs.format.rgb8 if self.kind == "camera" else rs.format.any, 0)
        return config

    def _cloud(self, frames: Any) -> Cloud:
        rgb = False if self._reading.rgb is False else self._colours(frames.get_color_frame())
        return read_frame(frames.get_depth_frame(), replace(self._reading, rgb=rgb), self.name)

    def _colours(self, image: Any) -> np.ndarray:
        """(H, W, 3) uint8 RGB. It is a copy, as the SDK has few buffers and the station keeps a frame."""
        channels = {"rgb8": [0, 1, 2], "rgba8": [0, 1, 2], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0]}
        if (layout := image.profile.format().name) not in channels:
            raise ScanError(f"{self.name}: its colour is {layout}. Record it as rgb8, or pass --no-rgb.")
        return np.asarray(image.get_data()).take(channels[layout], axis=2)
