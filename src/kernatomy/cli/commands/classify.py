from pathlib import Path
from typing import Annotated, Literal

import typer

from kernatomy.cli import shape_options as options
from kernatomy.cli.progress import progress_bar

OUTPUTS = ("model.npz", "results.json", "predictions.csv", "report.html")


def command(
    cohort: Annotated[Path, typer.Argument(metavar="COHORT.csv", help="A table with the columns mask and group.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help=f"Gets {', '.join(OUTPUTS)}.")],
    structure: options.Structures = None,
    groups: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Keep the rows that share this value, a family say, together.")
    ] = None,
    covariate: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Adjust for this column of numbers or words. Repeatable.")
    ] = None,
    factor: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A covariate whose numbers are codes, as of sites.")
    ] = None,
    covariate_mode: Annotated[
        Literal["regress", "kernel"], typer.Option(help="Regress covariates out in each fold, or add them as kernels.")
    ] = "regress",
    positive: Annotated[str | None, typer.Option(metavar="GROUP", help="The group that sensitivity is about.")] = None,
    preset: Annotated[
        Literal["default", "paper"],
        typer.Option(help="paper: histograms, linear kernels, SimpleMKL, leave-one-out, and the paper's tables."),
    ] = "default",
    method: Annotated[
        Literal["mkl", "mkl+volume", "simplemkl", "group-lasso", "best", "concatenation", "sum", "mean"] | None,
        typer.Option(help="The method that is reported first and saved. By default, mkl."),
    ] = None,
    descriptor: options.Descriptor = None,
    kernel: Annotated[Literal["gaussian", "linear"] | None, typer.Option(help="By default, gaussian.")] = None,
    cost: Annotated[str | None, typer.Option(metavar="C,C,...", help="The values of C to choose from.")] = None,
    folds: Annotated[int | None, typer.Option(help="By default 5, or leave-one-out up to 40 subjects.")] = None,
    repeats: Annotated[int | None, typer.Option(help="Of the folds. By default 5, or 2 above 500 subjects.")] = None,
    permutations: Annotated[int, typer.Option(help="For the p-values.")] = 1000,
    seed: Annotated[int, typer.Option(help="Of the folds, permutations and intervals.")] = 0,
    times: options.Times = None,
    scales: options.Scales = 11,
    voxel_size: options.VoxelSize = None,
    normalise_size: options.NormaliseSize = False,
    walls: options.Walls = "insulating",
    truncate: options.Truncate = None,
    cache: options.Cache = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Test whether shape separates groups of subjects, beyond volume and at which scales, and train a model."""
    from kernatomy.compute.cluster import workers
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.atomic import atomic_folder, refuse_overwrite, write_json
    from kernatomy.io.cohort import read_cohort, write_predictions
    from kernatomy.io.model import write_model
    from kernatomy.io.provenance import sha256, versions
    from kernatomy.report.shape_report import write_shape_report
    from kernatomy.shape.methods import Settings
    from kernatomy.shape.protocol import HeatOptions
    from kernatomy.shape.results import summarise
    from kernatomy.shape.study import run_study

    paper = preset == "paper"
    settings = Settings(
        heat=HeatOptions(**options.heat_fields(times, scales, voxel_size, normalise_size, walls, truncate)),
        descriptor=descriptor or ("histogram" if paper else "quantiles"),
        kernel=kernel or ("linear" if paper else "gaussian"),
        method=method or ("simplemkl" if paper else "mkl"),
        costs=options.numbers(cost, "--cost") or Settings.costs,
        folds=folds,
        repeats=repeats,
        permutations=permutations,
        regress=covariate_mode == "regress",
        positive=positive,
        paper=paper,
        seed=seed,
    )
    covariates = dict.fromkeys(covariate or []) | dict.fromkeys(factor or [], True)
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
