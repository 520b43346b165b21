from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli import registration_options as options
from kernatomy.cli.progress import progress_bar


def command(
    scans: Annotated[
        list[Path],
        typer.Argument(
            metavar="REFERENCE PHASE...", help="The phases of one cycle: files, DICOM folders, or one 4-D scan."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets all files, or none.")],
    reference: Annotated[
        int, typer.Option(metavar="N", help="The phase to register the others to, counted from 0 in the order given.")
    ] = 0,
    points: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Points of the reference to follow. By default, a lattice.")
    ] = None,
    units: options.Units = None,
    write: options.Write = "none",
    preset: options.Preset = "default",
    config: options.Config = None,
    fixed_mask: options.FixedMask = None,
    regions: options.Regions = None,
    weights: options.Weights = None,
    loss: options.Loss = None,
    start: options.Start = None,
    sparsity: options.Sparsity = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Register a breathing cycle: each phase's motion, trajectories, the mid-position image and ventilation."""
    from kernatomy.cli.registration_method import Method
    from kernatomy.cli.series_job import SeriesJob, run_series, summary_lines

    method = Method.of(preset, config, device, weights, loss=loss, start=start, sparsity=sparsity, seed=seed)
    named = {"fixed_mask": fixed_mask, "regions": regions, "weights": method.weights_file, "points": points}
    files = {role: path for role, path in named.items() if path}
    job = SeriesJob(scans, reference, files, method, options.chosen_outputs(write), units)
    with progress_bar() as progress:
        record = run_series(job, output, threads, progress)
    print(*summary_lines(record, output), sep="\n")
