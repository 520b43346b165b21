from pathlib import Path
from typing import Annotated

import typer


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets the inputs and results of both jobs.")
    ] = Path("kernatomy-demo"),
) -> None:
    """Run both jobs on generated data: register a breathing chest, and classify a cohort of shapes."""
    from kernatomy.cli.commands import classify, register
    from kernatomy.cli.demo_cohort import write_demo_cohort
    from kernatomy.cli.demo_scans import write_demo_scans

    print("1. Registering a generated chest whose lungs slide along its wall, with a motion that is known.")
    print("   The first run after installing also compiles, which takes about half a minute.", flush=True)
    scans, results = write_demo_scans(output / "scans"), output / "registration"
    register.command(*scans["images"], results, landmarks=scans["landmarks"], labels=scans["labels"])
    print("\n2. Classifying generated shapes, half of which have fine bumps.", flush=True)
    classify.command(write_demo_cohort(output / "cohort"), output / "shape")
