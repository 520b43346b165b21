from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import run
from kernatomy.workflows.choices import USUAL


@click.command()
@options.file("pairs", "PAIRS.csv", "A table with the columns fixed and moving.")
@options.output("DIR", "The folder that gets a subfolder for each pair, and summary.csv.")
@registration_options.write(*USUAL)
@options.units
@registration_options.method
@registration_options.settings
@click.option(
    "--jobs",
    type=int,
    help="How many pairs run at a time; each needs its own memory. By default 1, or a whole cluster.",
)
@options.scheduler
@click.option(
    "--threads",
    type=int,
    help="The threads for each pair. By default the cores are divided among the jobs; on a cluster, one.",
)
def command(**given: Any) -> None:
    """Register many pairs. Run it again to resume: finished pairs are kept. Exits with 1 if a pair could not be run."""
    if any(row.status == "error" for row in run(ka.run_batch, **given).rows):
        raise click.exceptions.Exit(1)
