"""What the options of all commands are made with."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path, readable=False)  # the readers say what is wrong with a file

threads = click.option("--threads", type=int, help="The most to use. By default, one a core.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
units = click.option(
    "--units",
    type=click.Choice(["mm", "index0", "index1"]),
    help="What landmark files count in, if they do not say: index0 is Learn2Reg's, index1 DIR-Lab's.",
)


def file(name: str, metavar: str, about: str, **settings: Any) -> Decorator:
    """A positional argument that names a file or a folder."""
    return click.argument(name, type=PATH, metavar=metavar, help=about, required=True, **settings)


def output(metavar: str, about: str) -> Decorator:
    return click.option("--output", "-o", type=PATH, metavar=metavar, required=True, help=about)


def group(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)
