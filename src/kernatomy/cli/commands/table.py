from pathlib import Path

import click

from kernatomy.cli import options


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
def command(folder: Path, methods: str, only: str | None, snap: bool, threads: int | None) -> None:
    """Print the landmark errors of table 1 of Jud, Möri and Cattin (2016), for POPI or DIR-Lab."""
    from kernatomy.compute.threads import use_threads
    from kernatomy.workflows.registration.paper_table import table_lines

    def names(text: str) -> list[str]:
        return [name.strip().lower() for name in text.split(",") if name.strip()]

    with use_threads(threads):
        for line in table_lines(folder, names(methods), names(only or ""), snap):
            print(line, flush=True)
