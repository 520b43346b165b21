"""What is timed.

A string is a command line, timed as a whole process; a peer's names a function of `peers.py`. Anything else takes the
module `inputs` and returns the call to time, so that loading its arguments is not counted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import kernatomy as ka
from benchmarks import peers

Work = str | Callable[..., Callable[[], object]]

# The sizes at which a case runs unless it is asked for by name. They keep each of the two runs to a few minutes.
SMALL, USUAL, LARGE = ("small",), ("usual",), ("large",)
MODEST, BIG, ALL = SMALL + USUAL, USUAL + LARGE, SMALL + USUAL + LARGE
TIMES = [1, 3, 10, 30, 100, 300]


@dataclass(frozen=True)
class Case:
    name: str
    work: Work
    sizes: tuple[str, ...] = ALL
    measure: str = "scan"  # the field of `Size` that it grows with
    peer_name: str = ""
    peer: Work | None = None
    peer_sizes: tuple[str, ...] = ALL
    scaling: bool = False  # whether the usual size runs on one core too


def _beside(name: str, work: Work, sizes: tuple[str, ...] = ALL) -> dict:
    return {"peer_name": name, "peer": work, "peer_sizes": sizes}


def _report(x):
    result = x.registration()
    return partial(ka.write_report, result, ka.assess(result), "out/report.html")


def _projection(x):
    return partial(ka.project, x.transform().displacement(x.phantom().grid[::6, ::6, ::6]), ka.WendlandC2(40))


_PAIR, _APPLY, _ITK = "fixed.nii moving.nii", "apply transform.npz", "SimpleITK"

# fmt: off
CASES = [
    Case("help", "--help", SMALL, ""),
    Case("config", "config", SMALL, ""),
    Case("demo", "demo -o out", USUAL, ""),
    Case("register", f"register {_PAIR} -o out --write field", scaling=True,
         **_beside("greedy", f"greedy {_PAIR} 100x100x50x10", MODEST)),
    Case("register-all-outputs", f"register {_PAIR} -o out", BIG),
    Case("register-fast", f"register {_PAIR} -o out --write field --preset fast",
         **_beside("greedy", f"greedy {_PAIR} 100x50x20x0", MODEST)),
    Case("register-smooth", f"register {_PAIR} -o out --write field --preset smooth", USUAL),
    Case("register-paper", f"register {_PAIR} -o out --write field --preset paper", SMALL),
    Case("series", f"series {_PAIR} between.nii -o out", SMALL),
    Case("batch", "batch pairs.csv -o out --write field", BIG, "pairs"),
    Case("tune", "tune pairs.csv -o out --try radius=0.7,1", SMALL, "pairs"),
    Case("table", "table popi --methods default", SMALL),
    Case("apply-image", f"{_APPLY} moving.nii -o out/a.nii", scaling=True,
         **_beside(_ITK, "apply_image field.nii moving.nii out/a.nii")),
    Case("apply-labels", f"{_APPLY} labels.nii -o out/a.nii.gz", BIG,
         **_beside(_ITK, "apply_image field.nii labels.nii out/a.nii.gz sitkNearestNeighbor", MODEST)),
    Case("apply-field", "apply field.nii moving.nii -o out/a.nii", USUAL),
    Case("apply-inverse", f"{_APPLY} fixed.nii --inverse -o out/a.nii", BIG),
    Case("apply-points", f"{_APPLY} points.csv -o out/a.csv", ALL, "points",
         **_beside(_ITK, "apply_points field.nii points.csv out/a.csv", MODEST)),
    Case("apply-structures", f"{_APPLY} structures.dcm --onto series -o out/a.dcm", BIG),
    Case("apply-dose", f"{_APPLY} dose.dcm --onto series -o out/a.dcm", USUAL),
    Case("accumulate", "accumulate doses.csv --onto series -o out/a.dcm", BIG),
    Case("evaluate", "evaluate transform.npz fixed.csv moving.csv", USUAL),
    Case("export", "export transform.npz -o out/a.nii", BIG),
    Case("convert", "convert series -o out/a.nii.gz", **_beside(_ITK, "convert series out/a.nii.gz")),
    Case("describe", "describe mask.nii -o out", MODEST, "mask"),
    Case("classify", "classify cohort.csv -o out", ALL, "subjects", scaling=True),
    Case("predict", "predict model.npz cohort.csv -o out/a.csv", USUAL, "subjects"),

    Case("ka.register", lambda x: partial(ka.register, *x.pair()), USUAL, scaling=True),
    Case("ka.register_series",
         lambda x: partial(ka.register_series, x.image("fixed.nii"), [x.image("between.nii"), x.image("moving.nii")]),
         SMALL),
    Case("ka.assess", lambda x: partial(ka.assess, x.registration()), BIG),
    Case("ka.write_report", _report, BIG),
    Case("ka.resample", lambda x: partial(ka.resample, x.image("moving.nii"), x.transform(), x.phantom().grid), BIG,
         scaling=True,
         **_beside(_ITK, lambda x: partial(
             peers.resample, peers.read(x.need("moving.nii")), peers.read_field(x.need("field.nii"))), MODEST)),
    Case("transform(points)", lambda x: partial(x.transform(), x.points()), BIG, "points",
         **_beside(_ITK, lambda x: partial(
             peers.map_points, peers.read_field(x.need("field.nii")), x.points()), MODEST)),
    Case("ka.invert", lambda x: partial(ka.invert(x.transform()), x.points()), USUAL, "points"),
    Case("jacobian_determinant", lambda x: partial(x.transform().jacobian_determinant, x.phantom().grid), BIG),
    Case("ka.automatic_weights", lambda x: partial(ka.automatic_weights, x.image("fixed.nii")), BIG),
    Case("ka.sample_motions",
         lambda x: partial(ka.sample_motions, ka.WendlandC2(40), x.phantom().grid[::4, ::4, ::2]), BIG),
    Case("ka.project", _projection, SMALL),
    Case("ka.read_image", lambda x: partial(ka.read_image, x.need("moving.nii.gz")), BIG,
         **_beside(_ITK, lambda x: partial(peers.read, x.need("moving.nii.gz")))),
    Case("ka.write_image", lambda x: partial(ka.write_image, x.image("moving.nii"), "out/a.nii.gz"), BIG,
         **_beside(_ITK, lambda x: partial(peers.write, peers.read(x.need("moving.nii")), "out/a.nii.gz"), MODEST)),
    Case("ka.autodiffusion", lambda x: partial(ka.autodiffusion, x.blob(x.size().mask), TIMES), ALL, "mask",
         scaling=True,
         **_beside("eigsh, 100 modes", lambda x: partial(peers.eigen_heat, x.blob(x.size().mask), TIMES), MODEST)),
    Case("ka.HeatDescriptor", lambda x: partial(ka.HeatDescriptor().fit_transform, x.masks()), USUAL, "subjects"),
    Case("ka.MultipleKernelClassifier",
         lambda x: partial(ka.MultipleKernelClassifier().fit, *x.features(x.size().subjects, 11)), BIG, "subjects"),
    Case("ka.fit_mkl", lambda x: partial(ka.fit_mkl, *x.grams()), BIG, "rows",
         **_beside("a loop around SVC", lambda x: partial(peers.alternating_mkl, *x.grams()), MODEST)),
]
# fmt: on
