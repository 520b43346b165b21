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

MODEST = "tiny", "small", "usual"  # for a peer that takes many minutes on large inputs
ALL = *MODEST, "large"
TIMES = [1, 3, 10, 30, 100, 300]


@dataclass(frozen=True)
class Case:
    name: str
    work: Work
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


def _series(x):
    return partial(ka.register_series, x.image("fixed.nii"), [x.image("between.nii"), x.image("moving.nii")])


def _mid_position(x):
    result = x.registration()
    return ka.Cycle(
        x.image("fixed.nii"), (x.image("moving.nii"),), (result.transform,), (ka.assess(result),)
    ).mid_position


def _lattice(x):
    return x.phantom().grid[::4, ::4, ::2]


_PAIR, _APPLY, _ITK = "fixed.nii moving.nii", "apply transform.npz", "SimpleITK"

# fmt: off
CASES = [
    Case("help", "--help", ""),
    Case("config", "config", ""),
    Case("demo", "demo -o out", ""),
    Case("register", f"register {_PAIR} -o out --write field", scaling=True,
         **_beside("greedy", f"greedy {_PAIR} 100x100x50x10", MODEST)),
    Case("register-all-outputs", f"register {_PAIR} -o out"),
    Case("register-fast", f"register {_PAIR} -o out --write field --preset fast",
         **_beside("greedy", f"greedy {_PAIR} 100x50x20x0", MODEST)),
    Case("register-smooth", f"register {_PAIR} -o out --write field --preset smooth"),
    Case("register-paper", f"register {_PAIR} -o out --write field --preset paper"),
    Case("series", f"series {_PAIR} between.nii -o out"),
    Case("batch", "batch pairs.csv -o out --write field", "pairs"),
    Case("tune", "tune pairs.csv -o out --try radius=0.7,1", "pairs"),
    Case("table", "table popi --methods default"),
    Case("apply-image", f"{_APPLY} moving.nii -o out/a.nii",
         **_beside(_ITK, "apply_image field.nii moving.nii out/a.nii")),
    Case("apply-labels", f"{_APPLY} labels.nii -o out/a.nii.gz",
         **_beside(_ITK, "apply_image field.nii labels.nii out/a.nii.gz sitkNearestNeighbor")),
    Case("apply-field", "apply field.nii moving.nii -o out/a.nii"),
    Case("apply-inverse", f"{_APPLY} fixed.nii --inverse -o out/a.nii"),
    Case("apply-points", f"{_APPLY} points.csv -o out/a.csv", "points",
         **_beside(_ITK, "apply_points field.nii points.csv out/a.csv", MODEST)),
    Case("apply-structures", f"{_APPLY} structures.dcm --onto series -o out/a.dcm"),
    Case("apply-dose", f"{_APPLY} dose.dcm --onto series -o out/a.dcm"),
    Case("accumulate", "accumulate doses.csv --onto series -o out/a.dcm"),
    Case("evaluate", "evaluate transform.npz points.csv points.csv", "points"),
    Case("export", "export transform.npz -o out/a.nii"),
    Case("convert", "convert series -o out/a.nii.gz", **_beside(_ITK, "convert series out/a.nii.gz")),
    Case("describe", "describe mask.nii -o out", "mask"),
    Case("classify", "classify cohort.csv -o out", "subjects"),
    Case("predict", "predict model.npz cohort.csv -o out/a.csv", "subjects"),

    Case("ka.register", lambda x: partial(ka.register, *x.pair()), scaling=True),
    Case("ka.register_series", _series),
    Case("Cycle.mid_position", _mid_position),
    Case("ka.tune", lambda x: partial(ka.tune, x.tuning_cases(), {"radius": [0.7]}), "pairs"),
    Case("ka.assess", lambda x: partial(ka.assess, x.registration())),
    Case("ka.write_report", _report),
    Case("ka.resample", lambda x: partial(ka.resample, x.image("moving.nii"), x.transform(), x.phantom().grid),
         scaling=True,
         **_beside(_ITK, lambda x: partial(
             peers.resample, peers.read(x.need("moving.nii")), peers.read_field(x.need("field.nii"))))),
    Case("transform(points)", lambda x: partial(x.transform(), x.points()), "points",
         **_beside(_ITK, lambda x: partial(
             peers.map_points, peers.read_field(x.need("field.nii")), x.points()), MODEST)),
    Case("transform.displacement", lambda x: partial(x.transform().displacement, x.phantom().grid)),
    Case("transform.jacobian_determinant", lambda x: partial(x.transform().jacobian_determinant, x.phantom().grid)),
    Case("ka.invert", lambda x: partial(ka.invert(x.transform()), x.points()), "points"),
    Case("ka.landmark_errors",
         lambda x: partial(ka.landmark_errors, x.transform(), ka.LandmarkPair(x.points(), x.points())), "points"),
    Case("Phantom.image", lambda x: x.phantom().image),
    Case("ka.automatic_weights", lambda x: partial(ka.automatic_weights, x.image("fixed.nii"))),
    Case("ka.sample_motions", lambda x: partial(ka.sample_motions, ka.WendlandC2(40), _lattice(x))),
    Case("ka.project",
         lambda x: partial(ka.project, x.transform().displacement(_lattice(x)), ka.WendlandC0(40), direct=False)),
    Case("ka.read_image", lambda x: partial(ka.read_image, x.need("moving.nii.gz")),
         **_beside(_ITK, lambda x: partial(peers.read, x.need("moving.nii.gz")))),
    Case("ka.write_image", lambda x: partial(ka.write_image, x.image("moving.nii"), "out/a.nii.gz"),
         **_beside(_ITK, lambda x: partial(peers.write, peers.read(x.need("moving.nii")), "out/a.nii.gz"))),
    Case("ka.read_field", lambda x: partial(ka.read_field, x.need("field.nii")),
         **_beside(_ITK, lambda x: partial(peers.read, x.need("field.nii")))),
    Case("ka.write_field", lambda x: partial(ka.write_field, x.transform(), x.phantom().grid, "out/a.nii")),
    Case("ka.read_transform", lambda x: partial(ka.read_transform, x.need("transform.npz"))),
    Case("ka.write_transform", lambda x: partial(ka.write_transform, x.transform(), "out/a.npz")),
    Case("ka.read_points", lambda x: partial(ka.read_points, x.need("points.csv")), "points"),
    Case("ka.write_points", lambda x: partial(ka.write_points, x.points(), "out/a.csv"), "points"),
    Case("ka.autodiffusion", lambda x: partial(ka.autodiffusion, x.blob(x.size().mask), TIMES), "mask",
         scaling=True,
         **_beside("eigsh, 100 modes", lambda x: partial(peers.eigen_heat, x.blob(x.size().mask), TIMES), MODEST)),
    Case("ka.HeatDescriptor", lambda x: partial(ka.HeatDescriptor().fit_transform, x.masks()), "subjects"),
    Case("ka.MultipleKernelClassifier",
         lambda x: partial(ka.MultipleKernelClassifier().fit, *x.features(x.size().subjects, 11)), "subjects"),
    Case("ka.fit_mkl", lambda x: partial(ka.fit_mkl, *x.grams()), "rows",
         **_beside("a loop around SVC", lambda x: partial(peers.alternating_mkl, *x.grams()))),
]
# fmt: on
