from pathlib import Path

import click

from kernatomy.cli import options, shape_options
from kernatomy.cli.terminal import progress_bar, warn


@click.command()
@options.file("model", "MODEL", "The model.npz that `classify` wrote.")
@options.file("cohort", "COHORT.csv", "The column mask, and the model's covariates.")
@options.output("OUT.csv", "Gets the groups and scores.")
@shape_options.work
def command(
    model: Path, cohort: Path, output: Path, cache: Path | None, jobs: int | None, scheduler: str | None
) -> None:
    """Assign new subjects to groups with a saved shape model."""
    from kernatomy.compute.cluster import workers
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.files.atomic import refuse_overwrite
    from kernatomy.io.model import read_model
    from kernatomy.io.tables.cohort import read_cohort, write_predictions

    trained = read_model(model)
    covariates = {covariate.name: covariate.levels is not None for covariate in trained.covariates}
    with workers(jobs, scheduler), use_threads(jobs), progress_bar() as progress:
        subjects, files = read_cohort(cohort, list(trained.protocols), covariates, labelled=False)
        refuse_overwrite([output], [model, cohort, *files])
        scores = trained.scores(subjects, cache, progress)
    write_predictions(subjects, trained.groups, scores, output)
    if count := trained.foreign_voxels(subjects):
        warn(f"{count} of the masks have a voxel size unlike the training masks'; that can shift scores")
    print(f"Wrote {len(subjects)} predictions to {output}")
