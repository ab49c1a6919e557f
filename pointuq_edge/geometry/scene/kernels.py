"""The hot loops of segmentation, in C++. `kernels_numpy` holds their twins, and says what each computes.

Points and normals are C-ordered (N, 3) float32, pairs (E, 2) int32, and labels (N,) int32.
"""

from pointuq_edge._native import close_pairs, components, concavity, normals, protrusions, spread_labels, voxel_grid

__all__ = ["close_pairs", "components", "concavity", "normals", "protrusions", "spread_labels", "voxel_grid"]
