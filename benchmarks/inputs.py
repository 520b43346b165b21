"""Generated inputs. Each is made on first use, in the working folder, whose name is that of a size."""

import gzip
import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np

import kernatomy as ka
from benchmarks.sizes import SIZES, Size

_MAKERS: dict[str, Callable[[], object]] = {}


def need(word: str) -> str:
    """Make the file of this name, if it is an input and is not there yet."""
    if word in _MAKERS and not Path(word).exists():
        _MAKERS[word]()
    return word


def _makes(*names: str) -> Callable:
    return lambda maker: _MAKERS.update(dict.fromkeys(names, maker))


def size() -> Size:
    return SIZES[Path.cwd().name]


def phantom() -> ka.Phantom:
    return ka.Phantom(size().scan)


def image(name: str) -> ka.Image:
    return ka.read_image(need(name))


def pair() -> tuple[ka.Image, ka.Image]:
    return image("fixed.nii"), image("moving.nii")


def transform() -> ka.Transform:
    return ka.read_transform(need("transform.npz"))


def registration() -> ka.Registration:
    return pickle.loads(Path(need("registration.pickle")).read_bytes())


def points() -> np.ndarray:
    return (np.random.default_rng(0).random((size().points, 3)) - 0.5) * phantom().grid.extent


def tuning_cases() -> list[ka.Case]:
    chests = [ka.Phantom((120, 96), seed) for seed in range(size().pairs)]
    return [ka.Case(chest.image(0), chest.image(0.5), chest.landmarks()) for chest in chests]


def blob(voxels: int, seed: int = 0) -> np.ndarray:
    """A rounded mask of about this many voxels. Odd seeds have fine bumps."""
    from scipy.ndimage import gaussian_filter

    random, side = np.random.default_rng(seed), round(2.4 * voxels ** (1 / 3))
    places = np.moveaxis(np.indices((side,) * 3), 0, -1) / side - 0.5
    level = np.linalg.norm(places / random.normal([0.22, 0.34, 0.2], 0.01), axis=-1)
    level += (0.05 + 0.15 * (seed % 2)) * gaussian_filter(random.normal(size=level.shape), 1)
    return level < np.quantile(level, voxels * random.normal(1, 0.03) / level.size)


def masks() -> list[np.ndarray]:
    return [blob(1_700, seed) for seed in range(size().subjects)]


def features(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and labels of ±1 that follow three of the columns."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    score = x[:, 0] + x[:, 1] ** 2 + np.sin(2 * x[:, 2]) + 0.3 * random.normal(size=rows)
    return x, np.where(score > np.median(score), 1, -1)


def grams() -> tuple[np.ndarray, np.ndarray]:
    x, y = features(size().rows, 50)
    matrices = np.empty((50, len(y), len(y)))
    for matrix, column in zip(matrices, x.T, strict=True):
        np.exp(-(np.subtract.outer(column, column) ** 2), out=matrix)
    return matrices, y


def _write_table(path: str, **columns: object) -> None:
    from kernatomy.io.tables.table import write_table

    write_table(columns, path)


@_makes("fixed.nii", "moving.nii")
def _scans() -> None:
    ka.write_image(phantom().image(0), "fixed.nii")
    ka.write_image(phantom().image(0.5), "moving.nii")


@_makes("between.nii")
def _between() -> None:
    ka.write_image(phantom().image(0.25), "between.nii")


@_makes("moving.nii.gz")
def _compressed() -> None:
    """By zlib, as most tools do."""
    Path("moving.nii.gz").write_bytes(gzip.compress(Path(need("moving.nii")).read_bytes(), 6))


@_makes("labels.nii")
def _labels() -> None:
    ka.write_image(phantom().labels(0.5), "labels.nii")


@_makes("transform.npz", "registration.pickle")
def _registration() -> None:
    result = ka.register(*pair())
    ka.write_transform(result.transform, "transform.npz")
    Path("registration.pickle").write_bytes(pickle.dumps(result))


@_makes("field.nii")
def _field() -> None:
    ka.write_field(transform(), phantom().grid, "field.nii")


@_makes("points.csv")
def _points() -> None:
    ka.write_points(points(), "points.csv")


@_makes("fixed.csv", "moving.csv")
def _landmarks() -> None:
    marks = phantom().landmarks()
    ka.write_points(marks.fixed, "fixed.csv")
    ka.write_points(marks.moving, "moving.csv")


@_makes("pairs.csv")
def _pairs() -> None:
    stems = {side: [f"slices/{side}{seed}" for seed in range(size().pairs)] for side in ("fixed", "moving")}
    for case, *names in zip(tuning_cases(), *stems.values(), strict=True):
        for side, stem in zip(stems, names, strict=True):
            ka.write_image(getattr(case, side), f"{stem}.nii")
            ka.write_points(getattr(case.landmarks, side), f"{stem}.csv")
    endings = {"": ".nii", "_landmarks": ".csv"}
    columns = {side + kind: [stem + end for stem in stems[side]] for side in stems for kind, end in endings.items()}
    _write_table("pairs.csv", **columns)


@_makes("popi")
def _popi() -> None:
    for number, side in ((10, "fixed"), (60, "moving")):
        ka.write_image(image(f"{side}.nii"), f"popi/{number}-P.mha")
        ka.write_points(ka.read_points(need(f"{side}.csv")).points, f"popi/{number}-Landmarks.pts")


@_makes("mask.nii")
def _mask() -> None:
    mask = blob(size().mask)
    ka.write_image(ka.Image(mask, ka.Grid(mask.shape)), "mask.nii")


@_makes("cohort.csv")
def _cohort() -> None:
    names = [f"masks/{seed}.nii.gz" for seed in range(size().subjects)]
    for name, mask in zip(names, masks(), strict=True):
        ka.write_image(ka.Image(mask, ka.Grid(mask.shape)), name)
    _write_table("cohort.csv", mask=names, group=["control", "patient"] * (len(names) // 2))


@_makes("model.npz")
def _model() -> None:
    from kernatomy.cli.app import main

    rows = Path(need("cohort.csv")).read_text().splitlines()
    Path("training.csv").write_text("\n".join(rows[: 1 + SIZES["tiny"].subjects]))
    main(["classify", "training.csv", "-o", "trained", "--permutations", "20"])
    Path("trained/model.npz").rename("model.npz")


@_makes("series")
def _series() -> None:
    from benchmarks import dicom

    dicom.write_series(image("fixed.nii"), Path("series"))


@_makes("structures.dcm")
def _structures() -> None:
    from benchmarks import dicom

    dicom.write_structures(image("labels.nii"), Path("structures.dcm"))


@_makes("dose.dcm", "doses.csv")
def _doses() -> None:
    from benchmarks import dicom

    grid, names = phantom().grid, ["dose.dcm", "dose2.dcm", "dose3.dcm"]
    for name in names:
        dicom.write_dose(grid.with_spacing(grid.spacing * (2, 2, 1)), Path(name))
    _write_table("doses.csv", dose=names, transform=[need("transform.npz")] * len(names))
