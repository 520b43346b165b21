from pathlib import Path
from typing import Any

import click

from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import progress_bar


@click.command()
@options.file(
    "scans", "REFERENCE PHASE...", "The phases of one cycle: files, DICOM folders, or one 4-D scan.", nargs=-1
)
@options.output("DIR", "Gets all files, or none.")
@click.option(
    "--reference",
    default=0,
    metavar="N",
    help="The phase to register the others to, counted from 0 in the order given.",
)
@click.option(
    "--points", type=options.PATH, metavar="FILE", help="Points of the reference to follow. By default, a lattice."
)
@options.units
@registration_options.write()
@registration_options.fixed_maps
@registration_options.method
@registration_options.settings
@options.threads
def command(
    scans: tuple[Path, ...],
    output: Path,
    reference: int,
    points: Path | None,
    units: str | None,
    write: tuple[str, ...],
    fixed_mask: Path | None,
    regions: Path | None,
    threads: int | None,
    **how: Any,
) -> None:
    """Register a breathing cycle: each phase's motion, trajectories, the mid-position image and ventilation."""
    from kernatomy.workflows.registration.recipe import Method
    from kernatomy.workflows.registration.series import SeriesJob, run_series, summary_lines

    method = Method.of(**how)
    named = {"fixed_mask": fixed_mask, "regions": regions, "weights": method.weights_file, "points": points}
    files = {role: path for role, path in named.items() if path}
    job = SeriesJob(scans, reference, files, method, write, units)
    with progress_bar() as progress:
        record = run_series(job, output, threads, progress)
    print(*summary_lines(record, output), sep="\n")
