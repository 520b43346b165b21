from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli import registration_options as options
from kernatomy.cli.progress import progress_bar


def command(
    pairs: Annotated[
        Path,
        typer.Argument(
            metavar="PAIRS.csv", help="Columns fixed, moving, fixed_landmarks, moving_landmarks and maybe subject."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets tuned.toml and errors.csv.")],
    trials: Annotated[
        list[str] | None,
        typer.Option(
            "--try",
            metavar="NAME=A,B",
            help="Factors on radius or on a level's setting, or values of another setting. Repeatable. "
            "By default, radius=0.7,1,1.4 and ridge=0.3,1,3 (l1 for the paper's solver).",
        ),
    ] = None,
    preset: options.Preset = "default",
    config: options.Config = None,
    units: options.Units = None,
    weights: options.Weights = None,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Search settings on pairs with landmarks, and report the error on pairs left out."""
    from kernatomy.cli.registration_method import Method
    from kernatomy.cli.tuning_job import run_tuning, summary_lines
    from kernatomy.compute.threads import use_threads

    method = Method.of(preset, config, device, weights)
    with use_threads(threads), progress_bar() as progress:
        tuning = run_tuning(pairs, output, method, trials or [], units, progress)
    print(*summary_lines(tuning, output), sep="\n")
