from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli import shape_options as options
from kernatomy.cli.progress import progress_bar


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.npz that `classify` wrote.")],
    cohort: Annotated[Path, typer.Argument(metavar="COHORT.csv", help="The column mask, and the model's covariates.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.csv", help="Gets the groups and scores.")],
    cache: options.Cache = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Assign new subjects to groups with a saved shape model."""
    import sys

    from kernatomy.compute.cluster import workers
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.atomic import refuse_overwrite
    from kernatomy.io.cohort import read_cohort, write_predictions
    from kernatomy.io.model import read_model

    trained = read_model(model)
    covariates = {covariate.name: covariate.levels is not None for covariate in trained.covariates}
    with workers(jobs, scheduler), use_threads(jobs), progress_bar() as progress:
        subjects, files = read_cohort(cohort, list(trained.protocols), covariates, labelled=False)
        refuse_overwrite([output], [model, cohort, *files])
        scores = trained.scores(subjects, cache, progress)
    write_predictions(subjects, trained.groups, scores, output)
    if count := trained.foreign_voxels(subjects):
        print(
            f"Warning: {count} of the masks have a voxel size unlike the training masks'; that can shift scores.",
            file=sys.stderr,
        )
    print(f"Wrote {len(subjects)} predictions to {output}")
