"""The simulated table, so that the page can be tried with no camera."""

from collections.abc import Generator

import numpy as np

from pointuq_edge.inputs.cloud import Cloud
from pointuq_edge.inputs.frame import Frame
from pointuq_edge.inputs.options import Reading
from pointuq_edge.simulation.changing_table import ChangingTable
from pointuq_edge.web.sources.contract import Kind


class SimulatedTable:
    """Every `visit_frames` frames, a thing comes or goes."""

    name = "simulated table"
    kind: Kind = "simulation"

    def __init__(self, reading: Reading, visit_frames: int = 120) -> None:
        self._table, self._reading, self._visit_frames = ChangingTable(), reading, visit_frames

    def frames(self) -> Generator[Cloud, None, None]:
        while True:
            for _ in range(self._visit_frames):
                yield Frame.of(self._table.frame(), self._reading, source=self.name)
            self._table.move_on()

    def turn(self, place: np.ndarray) -> None:
        """As the operator's hand would: the thing at this (3,) place in the camera's frame."""
        self._table.turn(place)
