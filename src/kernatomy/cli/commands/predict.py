from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options, shape_options
from kernatomy.cli.terminal import run


@click.command()
@options.file("model", "MODEL", "The model.npz that `classify` wrote.")
@options.file("cohort", "COHORT.csv", "The column mask, and the model's covariates.")
@options.output("OUT.csv", "Gets the groups and scores.")
@shape_options.work
def command(**given: Any) -> None:
    """Assign new subjects to groups with a saved shape model."""
    run(ka.predict, **given)
