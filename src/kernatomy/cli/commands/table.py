from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options
from kernatomy.cli.terminal import run


@click.command()
@options.file("folder", "DIR", "Your unpacked download of POPI or of DIR-Lab's 4DCT.")
@click.option(
    "--methods",
    default="skm,ns-skm,default",
    metavar="NAME,...",
    help="The columns: skm, ns-skm (with automatic weights), or any preset.",
)
@click.option("--only", metavar="N,...", help="Only these rows: phases or cases.")
@click.option("--snap", is_flag=True, help="Round mapped points to voxels, as DIR-Lab's tables do.")
@options.threads
def command(**given: Any) -> None:
    """Print the landmark errors of table 1 of Jud, Möri and Cattin (2016), for POPI or DIR-Lab."""
    run(ka.paper_table, **given)
