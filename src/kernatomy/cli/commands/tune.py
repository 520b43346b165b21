from pathlib import Path
from typing import Any

import click

from kernatomy.cli import options, registration_options
from kernatomy.cli.terminal import progress_bar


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
def command(
    pairs: Path, output: Path, trials: tuple[str, ...], units: str | None, threads: int | None, **how: Any
) -> None:
    """Search settings on pairs with landmarks, and report the error on pairs left out."""
    from kernatomy.compute.threads import use_threads
    from kernatomy.workflows.registration.recipe import Method
    from kernatomy.workflows.registration.tuning import run_tuning, summary_lines

    method = Method.of(**how)
    with use_threads(threads), progress_bar() as progress:
        tuning = run_tuning(pairs, output, method, trials, units, progress)
    print(*summary_lines(tuning, output), sep="\n")
