from pathlib import Path

import click

from kernatomy.cli import options, registration_options


@click.command()
@click.option(
    "--output",
    "-o",
    type=options.PATH,
    default="kernatomy-demo",
    metavar="DIR",
    help="Gets the inputs and results of both jobs.",
)
def command(output: Path) -> None:
    """Run both jobs on generated data: register a breathing chest, and classify a cohort of shapes."""
    from kernatomy.cli.commands import classify, register
    from kernatomy.synthetic.cohort import write_demo_cohort
    from kernatomy.workflows.demo import write_demo_scans

    print("1. Registering a generated chest whose lungs slide along its wall, with a motion that is known.")
    print("   The first run after installing also compiles, which takes about half a minute.", flush=True)
    scans, run = write_demo_scans(output / "scans"), click.get_current_context().invoke
    run(register.command, output=output / "registration", write=registration_options.USUAL, **scans)
    print("\n2. Classifying generated shapes, half of which have fine bumps.", flush=True)
    run(classify.command, cohort=write_demo_cohort(output / "cohort"), output=output / "shape")
