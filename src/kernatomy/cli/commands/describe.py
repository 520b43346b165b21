from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options, shape_options
from kernatomy.cli.terminal import run


@click.command()
@options.file("masks", "MASK...", "NIfTI, NRRD, MetaImage or FreeSurfer files.", nargs=-1)
@options.output("DIR", "Gets descriptors.csv, settings.json and heat/.")
@shape_options.structures
@shape_options.descriptor
@shape_options.heat
@shape_options.work
def command(**given: Any) -> None:
    """Write the heat maps and the descriptors of masks."""
    run(ka.describe, **shape_options.with_heat(**given))
