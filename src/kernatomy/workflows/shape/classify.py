"""Test whether shape separates the groups of a cohort, and train a model."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kernatomy.compute.cluster import workers
from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import use_threads
from kernatomy.io.files.atomic import atomic_folder, refuse_overwrite, write_json
from kernatomy.io.model import write_model
from kernatomy.io.tables.cohort import read_cohort, write_predictions
from kernatomy.report.shape.report import write_shape_report
from kernatomy.shape.descriptors.protocol import HeatOptions
from kernatomy.shape.study.methods import StudySettings
from kernatomy.shape.study.results import summarise
from kernatomy.shape.study.study import Study, run_study
from kernatomy.workflows.inputs import PathLike, as_list
from kernatomy.workflows.provenance import sha256, versions

OUTPUTS = "model.npz", "results.json", "predictions.csv", "report.html"


@dataclass(frozen=True)
class Classification:
    verdict: str
    auc: float
    p_value: float
    output: Path | None
    study: Study = field(repr=False)

    def __str__(self) -> str:
        return self.verdict + (f"\nSee {self.output / 'report.html'}" if self.output else "")


def classify(
    cohort: PathLike,
    output: PathLike | None = None,
    *,
    structure: str | Sequence[str] = (),
    groups: str | None = None,
    covariate: str | Sequence[str] = (),
    factor: str | Sequence[str] = (),
    covariate_mode: str = "regress",
    positive: str | None = None,
    preset: str = "default",
    method: Any = None,
    descriptor: Any = None,
    kernel: Any = None,
    cost: Sequence[float] | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    permutations: int = 1000,
    seed: int = 0,
    cache: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    truncate: int | None = None,
    **heat: Any,
) -> Classification:
    """Study the cohort that a table lists. `output` gets the model, results and report; keywords are the options."""
    cohort, output, paper = Path(cohort), Path(output) if output else None, preset == "paper"
    settings = StudySettings(
        heat=HeatOptions(**heat) if truncate is None else HeatOptions(method="truncated", modes=truncate, **heat),
        descriptor=descriptor or ("histogram" if paper else "quantiles"),
        kernel=kernel or ("linear" if paper else "gaussian"),
        method=method or ("simplemkl" if paper else "mkl"),
        costs=tuple(cost or StudySettings.costs),
        folds=folds,
        repeats=repeats,
        permutations=permutations,
        regress=covariate_mode == "regress",
        positive=positive,
        paper=paper,
        seed=seed,
    )
    covariates = dict.fromkeys(as_list(covariate)) | dict.fromkeys(as_list(factor), True)
    refuse_overwrite([output / name for name in OUTPUTS if output], [cohort])
    with workers(jobs, scheduler), use_threads(jobs), ExitStack() as stack:
        progress = part_of(progress)
        progress("reading masks", 0)
        subjects, _ = read_cohort(cohort, as_list(structure), covariates, groups)
        folder = stack.enter_context(atomic_folder(output)) if output else None
        cache = Path(cache or (output / "cache" if output else stack.enter_context(TemporaryDirectory())))
        study = run_study(subjects, settings, cache, progress)
        progress("report", 0.95)
        results = summarise(study)
        if folder:
            write_model(study.model, folder / "model.npz")
            held_out = study.outcomes[settings.method].scores.mean(0)
            write_predictions(subjects, study.model.groups, held_out, folder / "predictions.csv")
            write_shape_report(study, results, cache, folder / "report.html")
            write_json(results | {"cohort_sha256": sha256(cohort), "versions": versions()}, folder / "results.json")
    return Classification(results["verdict"], results["auc"], results["p_value"], output, study)
