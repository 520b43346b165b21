from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli import registration_options as options
from kernatomy.cli.progress import progress_bar


def command(
    pairs: Annotated[Path, typer.Argument(metavar="PAIRS.csv", help="A table with the columns fixed and moving.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a folder for each pair, and summary.csv.")
    ],
    write: options.Write = options.USUAL,
    preset: options.Preset = "default",
    config: options.Config = None,
    units: options.Units = None,
    weights: options.Weights = None,
    loss: options.Loss = None,
    start: options.Start = None,
    sparsity: options.Sparsity = None,
    seed: options.Seed = None,
    jobs: Annotated[
        int | None, typer.Option(help="Pairs at a time; each needs its own memory. By default 1, or a whole cluster.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    threads: Annotated[
        int | None, typer.Option(help="For each pair. By default the jobs share the cores, and a cluster's get one.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Register many pairs. Run it again to resume: finished pairs are kept. Exits with 1 if a pair could not be run."""
    from kernatomy.cli.batch_job import run_batch, summary_lines
    from kernatomy.cli.registration_method import Method

    method = Method.of(preset, config, device, weights, loss=loss, start=start, sparsity=sparsity, seed=seed)
    with progress_bar() as progress:
        rows = run_batch(
            pairs, output, method, options.chosen_outputs(write), units, jobs, scheduler, threads, progress
        )
    print(*summary_lines(rows, output), sep="\n")
    if any(row["status"] == "error" for row in rows):
        raise typer.Exit(1)
