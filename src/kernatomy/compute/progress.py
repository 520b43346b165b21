"""Progress of a job that has several stages."""

from kernatomy.registration.solve.level import Progress


def part_of(progress: Progress | None, start: float, end: float, prefix: str = "") -> Progress:
    """The callback of a stage that takes the whole from `start` to `end`."""

    def report(stage: str, share: float) -> None:
        if progress:
            progress(prefix + stage, start + share * (end - start))

    return report
