"""The page's settings. They belong to the server, and so to no bundle."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Serving:
    port: int = 8765
    upload_megabytes: int = 256  # of one request: a mesh of five million faces, or a backup of some 2,000 scans
    json_bytes: int = 2**16  # of any other request. The largest is a region's corners

    picture_seconds: float = 0.1  # between pictures, so that all browsers share each one
    watching_share: float = 0.1  # of one core, for all browsers' pictures together. The rest is recognition's
    longest_wait: float = 1.0  # seconds for which that holds a picture back, well within a page's patience
    jpeg_quality: int = 85
    thumbnail_pixels: int = 192
    model_points: int = 20_000  # that are sent to be turned in 3D. A tablet draws these in a few milliseconds
    pick_patch: float = 0.008  # metres of surface about a tapped point that give its approach: a small suction cup

    quiet_seconds: float = 3.0  # without a frame, after which the camera counts as stopped
    retry_seconds: float = 1.0  # between attempts at a source that has failed
    paused_seconds: float = 0.3  # a paused frame is answered again this often, so that teaching shows in it
    revision_seconds: float = 0.25  # between looks at the store, however many browsers ask

    selections: int = 16  # objects whose views are held while somebody types a name
    caution_steps: int = 3  # of the slider, either way
    caution_novelty: float = 0.15  # by which each step lowers the threshold: one unit of a fitted model's log odds


SERVING = Serving()
