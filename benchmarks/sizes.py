"""How large the inputs are. "large" is ten times "usual" in each respect, and "tiny" serves to warm up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    scan: tuple[int, int, int]
    points: int
    pairs: int  # of 2-D slices
    mask: int  # voxels
    subjects: int
    rows: int  # of each of 50 Gram matrices


SIZES = {
    "tiny": Size((32, 32, 32), 100, 2, 400, 12, 30),
    "small": Size((96, 72, 72), 1_000, 2, 2_000, 20, 60),
    "usual": Size((256, 256, 100), 1_000_000, 4, 10_000, 50, 200),
    "large": Size((512, 512, 250), 10_000_000, 40, 100_000, 500, 2_000),
}
