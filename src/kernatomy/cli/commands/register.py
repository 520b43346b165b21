from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli import registration_options as options
from kernatomy.cli.progress import progress_bar


def command(
    fixed: Annotated[Path, typer.Argument(metavar="FIXED", help="The scan that stays: a file, or a DICOM folder.")],
    moving: Annotated[Path, typer.Argument(metavar="MOVING", help="The scan that is warped onto it.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets all files, or none.")],
    write: options.Write = options.USUAL,
    preset: options.Preset = "default",
    config: options.Config = None,
    landmarks: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="FIXED.csv MOVING.csv", help="Points to score the result by. Never used to register."),
    ] = None,
    units: options.Units = None,
    labels: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="FIXED MOVING", help="Label maps to score the result by. Never used to register."),
    ] = None,
    fixed_mask: options.FixedMask = None,
    moving_mask: Annotated[
        Path | None, typer.Option(metavar="MASK", help="Compare only these voxels of the moving image.")
    ] = None,
    regions: options.Regions = None,
    weights: options.Weights = None,
    phase: Annotated[
        list[Path] | None, typer.Option(metavar="IMAGE", help="A further phase, for --weights auto. Repeatable.")
    ] = None,
    loss: options.Loss = None,
    start: options.Start = None,
    sparsity: options.Sparsity = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Find the motion between two scans, and check it."""
    from kernatomy.cli.registration_job import SCORING, Job, run_job, summary_lines
    from kernatomy.cli.registration_method import Method

    method = Method.of(preset, config, device, weights, loss=loss, start=start, sparsity=sparsity, seed=seed)
    named = {"fixed": fixed, "moving": moving, "fixed_mask": fixed_mask, "moving_mask": moving_mask, "regions": regions}
    files = {role: path for role, path in named.items() if path}
    for roles, paths in zip(SCORING, (landmarks, labels), strict=True):
        files.update(zip(roles, paths or (), strict=False))
    job = Job(files, method, options.chosen_outputs(write), units, phase or [])
    with progress_bar() as progress:
        record = run_job(job, output, threads, progress)
    print(*summary_lines(record, output), sep="\n")
