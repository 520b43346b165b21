import contextlib
import json
from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import run


@click.command()
@options.file("pairs", "PAIRS.csv", "Columns fixed, moving, fixed_landmarks, moving_landmarks and maybe subject.")
@options.output("DIR", "Gets tuned.toml and errors.csv.")
@click.option(
    "--try",
    "trials",
    multiple=True,
    metavar="NAME=A,B",
    help="Factors on radius or on a level's setting, or values of another setting. Repeatable. "
    "By default, radius=0.7,1,1.4 and ridge=0.3,1,3 (l1 for the paper's solver).",
)
@options.units
@registration_options.method
@options.threads
def command(trials: tuple[str, ...], **given: Any) -> None:
    """Search settings on pairs with landmarks, and report the error on pairs left out."""
    run(ka.run_tuning, trials=_parsed(trials), **given)


def _parsed(texts: tuple[str, ...]) -> dict[str, list[Any]]:
    trials: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        if not values.strip():
            raise ka.InputError(f"--try {text} has no values; write it like --try radius=0.7,1,1.4")
        trials.setdefault(name.strip(), []).extend(_value(value.strip()) for value in values.split(","))
    return trials


def _value(text: str) -> Any:
    for parse in (json.loads, float):
        with contextlib.suppress(ValueError):
            return parse(text.lower())
    return text
