from pathlib import Path
from typing import Annotated

import typer

from kernatomy.cli import registration_options as options


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Your unpacked download of POPI or of DIR-Lab's 4DCT.")],
    methods: Annotated[
        str, typer.Option(metavar="NAME,...", help="The columns: skm, ns-skm (with automatic weights), or any preset.")
    ] = "skm,ns-skm,default",
    only: Annotated[str | None, typer.Option(metavar="N,...", help="Only these rows: phases or cases.")] = None,
    snap: Annotated[
        bool, typer.Option("--snap", help="Round mapped points to voxels, as DIR-Lab's tables do.")
    ] = False,
    threads: options.Threads = None,
) -> None:
    """Print the landmark errors of table 1 of Jud, Möri and Cattin (2016), for POPI or DIR-Lab."""
    from kernatomy.cli.table_job import table_lines
    from kernatomy.compute.threads import use_threads

    def names(text: str) -> list[str]:
        return [name.strip().lower() for name in text.split(",") if name.strip()]

    with use_threads(threads):
        for line in table_lines(folder, names(methods), names(only or ""), snap):
            print(line, flush=True)
