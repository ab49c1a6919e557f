"""What the store keeps, and how it is written. These belong to the store's format, and so to no bundle."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Storing:
    points: int = 4096  # of a scan: eight times what the encoder samples
    crop_pixels: int = 256  # along a crop's longer side; image models read 224
    faces: int = 40_000  # of a mesh: its vertices then lie about as close as a depth camera's points
    texels: int = 512 * 512  # in all of a mesh's images: about a millimetre each, on a box of cereal

    changes: int = 100  # that can be undone. A count, since a robot's clock may be wrong
    # Up to this size, a change writes a new file and opening checks the whole. Both take time in proportion.
    small_bytes: int = 32 * 2**20
    cache_bytes: int = 2**30  # past this, the older half of the cache goes. A scan takes a few kB of it
    wait_seconds: float = 30  # for another program's transaction


STORING = Storing()
