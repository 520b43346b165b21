from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli import shape_options as options
from kernatomy.cli.progress import progress_bar


def command(
    masks: Annotated[list[Path], typer.Argument(metavar="MASK...", help="NIfTI, NRRD, MetaImage or FreeSurfer files.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets descriptors.csv, settings.json and heat/.")
    ],
    structure: options.Structures = None,
    descriptor: options.Descriptor = None,
    times: options.Times = None,
    scales: options.Scales = 11,
    voxel_size: options.VoxelSize = None,
    normalise_size: options.NormaliseSize = False,
    walls: options.Walls = "insulating",
    truncate: options.Truncate = None,
    cache: options.Cache = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write the heat maps and the descriptors of masks."""
    from kernatomy.compute.cluster import workers
    from kernatomy.compute.threads import use_threads
    from kernatomy.io.descriptions import write_descriptions
    from kernatomy.shape.protocol import HeatOptions
    from kernatomy.shape.summaries import Summary

    heat = HeatOptions(**options.heat_fields(times, scales, voxel_size, normalise_size, walls, truncate))
    summary = Summary.of(descriptor or "quantiles")
    with workers(jobs, scheduler), use_threads(jobs), progress_bar() as progress:
        specks = write_descriptions(masks, structure, heat, summary, output, cache or output / "cache", progress)
    print(f"Wrote {output / 'descriptors.csv'}" + (f"; {specks} stray voxels were dropped" if specks else ""))
