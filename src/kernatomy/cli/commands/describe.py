from pathlib import Path
from typing import Any

import click

from kernatomy.cli import options, shape_options
from kernatomy.cli.terminal import progress_bar


@click.command()
@options.file("masks", "MASK...", "NIfTI, NRRD, MetaImage or FreeSurfer files.", nargs=-1)
@options.output("DIR", "Gets descriptors.csv, settings.json and heat/.")
@shape_options.structures
@shape_options.descriptor
@shape_options.heat
@shape_options.work
def command(
    masks: tuple[Path, ...],
    output: Path,
    structure: tuple[str, ...],
    descriptor: Any,
    cache: Path | None,
    jobs: int | None,
    scheduler: str | None,
    **given: Any,
) -> None:
    """Write the heat maps and the descriptors of masks."""
    from kernatomy.compute.cluster import workers
    from kernatomy.compute.threads import use_threads
    from kernatomy.shape.descriptors.protocol import HeatOptions
    from kernatomy.shape.descriptors.summaries import Summary
    from kernatomy.workflows.shape.describe import write_descriptions

    heat = HeatOptions(**shape_options.heat_fields(**given))
    summary = Summary.of(descriptor or "quantiles")
    with workers(jobs, scheduler), use_threads(jobs), progress_bar() as progress:
        specks = write_descriptions(masks, structure, heat, summary, output, cache or output / "cache", progress)
    print(f"Wrote {output / 'descriptors.csv'}" + (f"; {specks} stray voxels were dropped" if specks else ""))
