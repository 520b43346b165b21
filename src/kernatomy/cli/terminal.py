"""What a command shows: a progress bar, its record and its warnings."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Record = TypeVar("Record")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a callback that takes the present stage and the share of the work done. Logs and pipes get no bar."""
    if not sys.stderr.isatty():
        yield lambda stage, share: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=1.0)
        yield lambda stage, share: bar.update(task, description=stage, completed=share)


def show(record: object) -> None:
    """Print a workflow's record, and its warnings."""
    print(record)
    for message in getattr(record, "warnings", ()):
        print(f"kernatomy: warning: {message}", file=sys.stderr)


def run(job: Callable[..., Record], **options: object) -> Record:
    """Call a workflow under a progress bar, and show its record."""
    with progress_bar() as progress:
        record = job(progress=progress, **options)
    show(record)
    return record
