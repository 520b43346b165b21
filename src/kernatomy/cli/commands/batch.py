from pathlib import Path
from typing import Any

import click

from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import progress_bar


@click.command()
@options.file("pairs", "PAIRS.csv", "A table with the columns fixed and moving.")
@options.output("DIR", "Gets a folder for each pair, and summary.csv.")
@registration_options.write(*registration_options.USUAL)
@options.units
@registration_options.method
@registration_options.settings
@click.option("--jobs", type=int, help="Pairs at a time; each needs its own memory. By default 1, or a whole cluster.")
@options.scheduler
@click.option(
    "--threads", type=int, help="For each pair. By default the jobs share the cores, and a cluster's get one."
)
def command(
    pairs: Path,
    output: Path,
    write: tuple[str, ...],
    units: str | None,
    jobs: int | None,
    scheduler: str | None,
    threads: int | None,
    **how: Any,
) -> None:
    """Register many pairs. Run it again to resume: finished pairs are kept. Exits with 1 if a pair could not be run."""
    from kernatomy.workflows.registration.batch import run_batch, summary_lines
    from kernatomy.workflows.registration.recipe import Method

    method = Method.of(**how)
    with progress_bar() as progress:
        rows = run_batch(pairs, output, method, write, units, jobs, scheduler, threads, progress)
    print(*summary_lines(rows, output), sep="\n")
    if any(row["status"] == "error" for row in rows):
        raise click.exceptions.Exit(1)
