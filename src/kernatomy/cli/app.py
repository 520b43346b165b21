"""The `kernatomy` command: gather the commands, and turn bad input into one line and exit code 2."""

import importlib
import logging
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence

import click

import kernatomy
from kernatomy.cli import commands
from kernatomy.cli.process import own_process
from kernatomy.errors import InputError


class _Commands(click.Group):
    """A command is the function `command` in the file of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        command.short_help = command.help  # or the list of commands would cut it off
        return command


# Click, because Typer takes a tenth of a second longer to start, which is a sixth of a small job.
@click.group(cls=_Commands, context_settings={"show_default": True})
@click.version_option(kernatomy.__version__, message="kernatomy %(version)s", help="Print the version.")
def _root() -> None:
    """Measure anatomy with kernels: register scans in which organs slide, and classify shapes."""


class _Warnings(logging.Handler):
    """Holds the library's warnings until the command ends, so that a refusal stays one line."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.messages[record.getMessage()] = None


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    log, held = logging.getLogger("kernatomy"), _Warnings()
    log.addHandler(held)
    try:
        code = _root.main(words, prog_name="kernatomy", standalone_mode=False) or 0
    except click.Abort:  # Ctrl-C
        return 130
    except click.ClickException as error:
        return _refuse(error.format_message())
    except InputError as error:
        return _refuse(str(error))
    except MemoryError as error:
        return _refuse(f"there is not enough memory for this job. {error}")
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    finally:
        log.removeHandler(held)
    for message in held.messages:
        _say(f"warning: {message}")
    return code


def script() -> int:
    """`main` for a process of its own, in which other libraries stay quiet unless Python runs with `-X dev`."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so removes scratch files
    if not sys.flags.dev_mode:
        warnings.simplefilter("ignore")
        logging.getLogger("nibabel.global").disabled = True
        sys.excepthook = _report_defect
    with own_process():
        return main()


def _report_defect(kind: type[BaseException], error: BaseException, trace: object) -> None:
    if kind is not KeyboardInterrupt:
        _say(f"internal error, {kind.__name__}: {error}. For the details, run again with PYTHONDEVMODE=1")


def _refuse(message: str) -> int:
    _say(message)
    return 2


def _say(message: str) -> None:
    """Print one line. What it quotes of a damaged file can hold any character."""
    line = "".join(sign if sign.isprintable() else "?" for sign in " ".join(message.split()))
    print("kernatomy:", line, file=sys.stderr)
