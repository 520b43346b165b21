"""The settings of a study, and the methods that it sets side by side."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from kernatomy.errors import InputError
from kernatomy.learning.grams import FeatureBlock, Profile
from kernatomy.learning.training import COSTS, Method
from kernatomy.shape.descriptors.protocol import HeatOptions
from kernatomy.shape.descriptors.summaries import Kind

MethodName = Literal["mkl", "mkl+volume", "simplemkl", "group-lasso", "best", "concatenation", "sum", "mean"]
PAPER_METHODS = ("best", "concatenation", "mean", "simplemkl", "group-lasso")
PAPER_SUBSET = 4
TITLES = {
    "volume": "Volume alone",
    "mkl": "Shape, learnt weights (MKL)",
    "mkl+volume": "Shape and volume (MKL)",
    "simplemkl": "SimpleMKL",
    "group-lasso": "Group-lasso MKL",
    "best": "Best single scale",
    "concatenation": "Concatenation",
    "sum": "Sum of kernels",
    "mean": "Mean of kernels",
}


@dataclass(frozen=True)
class StudySettings:
    """`method` is the one that is reported first and saved. With `paper`, the paper's tables are made too."""

    heat: HeatOptions = field(default_factory=HeatOptions)
    descriptor: Kind = "quantiles"
    kernel: Profile = "gaussian"
    method: MethodName = "mkl"
    costs: tuple[float, ...] = COSTS
    folds: int | None = None
    repeats: int | None = None
    permutations: int = 1000
    regress: bool = True
    positive: str | None = None
    paper: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, low, high in (
            ("folds", 2, np.inf),
            ("repeats", 1, 100),
            ("permutations", 1, 100_000),
            ("seed", 0, np.inf),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(
                    f"{name} is {value}; it must be from {low} " + (f"to {high}" if high < np.inf else "up")
                )
        if not all(0 < cost <= 1e6 for cost in self.costs):
            raise InputError(f"C is {list(self.costs)}; each value must be above 0 and at most 1e6")


@dataclass(frozen=True)
class Layout:
    """The kernels on the columns of `Measurements.table`: `scales[structure]` has one a time."""

    scales: dict[str, tuple[FeatureBlock, ...]]
    volumes: tuple[FeatureBlock, ...]
    covariates: tuple[FeatureBlock, ...]

    @classmethod
    def of(cls, times: dict[str, int], size: int, covariates: int, kernel: Profile) -> "Layout":
        scales, end = {}, 0
        for structure, count in times.items():
            starts = range(end, end := end + count * size, size)
            scales[structure] = tuple(FeatureBlock(tuple(range(start, start + size)), kernel) for start in starts)
        middle = end + len(times)
        return cls(scales, _both_profiles(range(end, middle)), _both_profiles(range(middle, middle + covariates)))

    @property
    def shape(self) -> tuple[FeatureBlock, ...]:
        return sum(self.scales.values(), ())

    def method(self, name: str, blocks: tuple[FeatureBlock, ...] | None = None, keep: int | None = None) -> Method:
        """A method of TITLES on all the scales, or on these."""
        scales = blocks or self.shape
        match name:
            case "volume":
                return Method("mean", self.volumes + self.covariates)
            case "mkl+volume":
                return Method("mkl", scales + self.volumes + self.covariates)
            case "best":
                return Method("best", scales, keep=keep)
            case "simplemkl" | "group-lasso":
                return Method("mkl", scales + self.covariates, name, keep)
            case "mkl" | "concatenation" | "sum" | "mean":
                return Method(name, scales + self.covariates, keep=keep)
        raise InputError(f"method is {name!r}; it must be one of {list(TITLES)}")


def _both_profiles(columns: range) -> tuple[FeatureBlock, ...]:
    """A trend and a curve, so that a baseline is not beaten for lack of either."""
    return (FeatureBlock(tuple(columns), "linear"), FeatureBlock(tuple(columns), "gaussian")) if columns else ()
