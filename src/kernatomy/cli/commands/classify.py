from pathlib import Path
from typing import Any

import click

from kernatomy.cli import options, shape_options
from kernatomy.cli.terminal import progress_bar

OUTPUTS = ("model.npz", "results.json", "predictions.csv", "report.html")


@click.command()
@options.file("cohort", "COHORT.csv", "A table with the columns mask and group.")
@options.output("DIR", f"Gets {', '.join(OUTPUTS)}.")
@shape_options.structures
@click.option("--groups", metavar="COLUMN", help="Keep the rows that share this value, a family say, together.")
@click.option(
    "--covariate", multiple=True, metavar="COLUMN", help="Adjust for this column of numbers or words. Repeatable."
)
@click.option("--factor", multiple=True, metavar="COLUMN", help="A covariate whose numbers are codes, as of sites.")
@click.option(
    "--covariate-mode",
    type=click.Choice(["regress", "kernel"]),
    default="regress",
    help="Regress covariates out in each fold, or add them as kernels.",
)
@click.option("--positive", metavar="GROUP", help="The group that sensitivity is about.")
@click.option(
    "--preset",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper: histograms, linear kernels, SimpleMKL, leave-one-out, and the paper's tables.",
)
@click.option(
    "--method",
    type=click.Choice(["mkl", "mkl+volume", "simplemkl", "group-lasso", "best", "concatenation", "sum", "mean"]),
    help="The method that is reported first and saved. By default, mkl.",
)
@shape_options.descriptor
@click.option("--kernel", type=click.Choice(["gaussian", "linear"]), help="By default, gaussian.")
@click.option("--cost", metavar="C,C,...", help="The values of C to choose from.")
@click.option("--folds", type=int, help="By default 5, or leave-one-out up to 40 subjects.")
@click.option("--repeats", type=int, help="Of the folds. By default 5, or 2 above 500 subjects.")
@click.option("--permutations", default=1000, help="For the p-values.")
@click.option("--seed", default=0, help="Of the folds, permutations and intervals.")
@shape_options.heat
@shape_options.work
def command(
    cohort: Path,
    output: Path,
    structure: tuple[str, ...],
    groups: str | None,
    covariate: tuple[str, ...],
    factor: tuple[str, ...],
    covariate_mode: str,
    positive: str | None,
    preset: str,
    method: Any,
    descriptor: Any,
    kernel: Any,
    cost: str | None,
    folds: int | None,
    repeats: int | None,
    permutations: int,
    seed: int,
    cache: Path | None,
    jobs: int | None,
    scheduler: str | None,
    **heat: Any,
) -> None:
    """Test whether shape separates groups of subjects, beyond volume and at which scales, and train a model."""
    from kernatomy.compute.cluster import workers
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.files.atomic import atomic_folder, refuse_overwrite, write_json
    from kernatomy.io.model import write_model
    from kernatomy.io.tables.cohort import read_cohort, write_predictions
    from kernatomy.report.shape.report import write_shape_report
    from kernatomy.shape.descriptors.protocol import HeatOptions
    from kernatomy.shape.study.methods import Settings
    from kernatomy.shape.study.results import summarise
    from kernatomy.shape.study.study import run_study
    from kernatomy.workflows.provenance import sha256, versions

    paper = preset == "paper"
    settings = Settings(
        heat=HeatOptions(**shape_options.heat_fields(**heat)),
        descriptor=descriptor or ("histogram" if paper else "quantiles"),
        kernel=kernel or ("linear" if paper else "gaussian"),
        method=method or ("simplemkl" if paper else "mkl"),
        costs=shape_options.numbers(cost, "--cost") or Settings.costs,
        folds=folds,
        repeats=repeats,
        permutations=permutations,
        regress=covariate_mode == "regress",
        positive=positive,
        paper=paper,
        seed=seed,
    )
    covariates = dict.fromkeys(covariate) | dict.fromkeys(factor, True)
    cache = cache or output / "cache"
    refuse_overwrite([output / name for name in OUTPUTS], [cohort])
    with workers(jobs, scheduler), use_threads(jobs), progress_bar() as progress:
        progress("reading masks", 0)
        subjects, _ = read_cohort(cohort, structure, covariates, groups)
        with atomic_folder(output) as folder:
            study = run_study(subjects, settings, cache, progress)
            progress("report", 0.95)
            results = summarise(study)
            write_model(study.model, folder / "model.npz")
            held_out = study.outcomes[settings.method].scores.mean(0)
            write_predictions(subjects, study.model.groups, held_out, folder / "predictions.csv")
            write_shape_report(study, results, cache, folder / "report.html")
            write_json(results | {"cohort_sha256": sha256(cohort), "versions": versions()}, folder / "results.json")
    print(results["verdict"], f"See {output / 'report.html'}", sep="\n")
