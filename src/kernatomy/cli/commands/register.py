from pathlib import Path
from typing import Any

import click

from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import progress_bar


@click.command()
@options.file("fixed", "FIXED", "The scan that stays: a file, or a DICOM folder.")
@options.file("moving", "MOVING", "The scan that is warped onto it.")
@options.output("DIR", "Gets all files, or none.")
@registration_options.write(*registration_options.USUAL)
@click.option(
    "--landmarks",
    type=options.PATH,
    nargs=2,
    metavar="FIXED.csv MOVING.csv",
    help="Points to score the result by. Never used to register.",
)
@options.units
@click.option(
    "--labels",
    type=options.PATH,
    nargs=2,
    metavar="FIXED MOVING",
    help="Label maps to score the result by. Never used to register.",
)
@registration_options.fixed_maps
@click.option("--moving-mask", type=options.PATH, metavar="MASK", help="Compare only these voxels of the moving image.")
@registration_options.method
@click.option(
    "--phase",
    type=options.PATH,
    multiple=True,
    metavar="IMAGE",
    help="A further phase, for --weights auto. Repeatable.",
)
@registration_options.settings
@options.threads
def command(
    fixed: Path,
    moving: Path,
    output: Path,
    write: tuple[str, ...],
    landmarks: tuple[Path, Path] | None,
    units: str | None,
    labels: tuple[Path, Path] | None,
    fixed_mask: Path | None,
    regions: Path | None,
    moving_mask: Path | None,
    phase: tuple[Path, ...],
    threads: int | None,
    **how: Any,
) -> None:
    """Find the motion between two scans, and check it."""
    from kernatomy.workflows.registration.pair import SCORING, Job, run_job, summary_lines
    from kernatomy.workflows.registration.recipe import Method

    method = Method.of(**how)
    named = {"fixed": fixed, "moving": moving, "fixed_mask": fixed_mask, "moving_mask": moving_mask, "regions": regions}
    files = {role: path for role, path in named.items() if path}
    for roles, paths in zip(SCORING, (landmarks, labels), strict=True):
        files.update(zip(roles, paths or (), strict=False))
    job = Job(files, method, write, units, phase)
    with progress_bar() as progress:
        record = run_job(job, output, threads, progress)
    print(*summary_lines(record, output), sep="\n")
