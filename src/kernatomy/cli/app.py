"""The `kernatomy` command: gather the commands, and turn bad input into one line and exit code 2."""

import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import kernatomy
from kernatomy.cli import commands
from kernatomy.errors import InputError


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kernatomy {kernatomy.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Measure anatomy with kernels: register scans in which organs slide, and classify shapes."""


def build_app() -> typer.Typer:
    # Plain help, because Rich's takes longer to import than everything else together.
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        return build_app()(words, prog_name="kernatomy", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _refuse(error.format_message())
    except InputError as error:
        return _refuse(str(error))
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def script() -> int:
    """`main` for a process of its own."""
    # Imports make a few hundred thousand objects that live to the end. Searching them for cycles, again and again
    # and once more at exit, would take a fifth of a small registration's time.
    gc.set_threshold(500_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # work is split above BLAS, whose own threads would only spin
    try:
        return main()
    finally:
        gc.freeze()


def _refuse(message: str) -> int:
    print("kernatomy:", *message.split(), file=sys.stderr)
    return 2
