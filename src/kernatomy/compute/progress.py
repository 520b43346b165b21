"""How a long job tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes the present stage, and the fraction of the work that is done."""


def part_of(progress: Progress | None, start: float = 0.0, end: float = 1.0, prefix: str = "") -> Progress:
    """The callback of a stage that takes the whole from `start` to `end`."""

    def report(stage: str, fraction: float) -> None:
        if progress:
            progress(prefix + stage, start + fraction * (end - start))

    return report
