from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options
from kernatomy.cli.terminal import run


@click.command()
@click.option(
    "--output",
    "-o",
    type=options.PATH,
    default="kernatomy-demo",
    metavar="DIR",
    help="Gets the inputs and results of both jobs.",
)
def command(**given: Any) -> None:
    """Run both jobs on generated data: register a breathing chest, and classify a cohort of shapes."""
    print("The first run after installing also compiles, which takes about half a minute.\n", flush=True)
    run(ka.demo, **given)
