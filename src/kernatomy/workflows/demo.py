"""Both jobs on generated data, from the files that a user would bring."""

from dataclasses import dataclass
from pathlib import Path

from kernatomy.compute.progress import Progress, part_of
from kernatomy.io.images.formats import write_image
from kernatomy.io.tables.table import write_table
from kernatomy.synthetic.cohort import demo_cohort
from kernatomy.synthetic.phantom import Phantom
from kernatomy.workflows.inputs import PathLike
from kernatomy.workflows.registration.pair import PairRun, run_registration
from kernatomy.workflows.shape.classify import Classification, classify


@dataclass(frozen=True)
class Demo:
    registration: PairRun
    study: Classification

    def __str__(self) -> str:
        return (
            f"1. A generated chest whose lungs slide along its wall, with a motion that is known.\n{self.registration}"
            f"\n\n2. Generated shapes, half of which have fine bumps.\n{self.study}"
        )


def demo(output: PathLike = "kernatomy-demo", *, progress: Progress | None = None) -> Demo:
    """Register a breathing chest and classify a cohort of shapes. `output` gets the inputs and the results."""
    output = Path(output)
    images, labels, landmarks = _write_scans(output / "scans")
    run = run_registration(
        *images, output / "registration", labels=labels, landmarks=landmarks, progress=part_of(progress, 0, 0.5)
    )
    study = classify(write_demo_cohort(output / "cohort"), output / "shape", progress=part_of(progress, 0.5, 1))
    return Demo(run, study)


def write_demo_cohort(folder: Path) -> Path:
    """Write the masks and their table, with the columns mask, group and age, and return the table's path."""
    masks, groups, ages = demo_cohort()
    names = [f"subject{number:02}.nii.gz" for number in range(1, len(masks) + 1)]
    for mask, name in zip(masks, names, strict=True):
        write_image(mask, folder / name)
    write_table({"mask": names, "group": groups, "age": ages}, folder / "cohort.csv")
    return folder / "cohort.csv"


def _write_scans(folder: Path) -> list[tuple[Path, Path]]:
    """The phantom at both ends of a breath: its images, label maps and landmarks."""
    files = [(folder / f"exhale{end}", folder / f"inhale{end}") for end in (".nii.gz", "_labels.nii.gz", ".csv")]
    phantom = Phantom((144, 108, 94))
    marks = phantom.landmarks()
    for phase, points, image, labels, table in zip((0.0, 0.5), (marks.fixed, marks.moving), *files, strict=True):
        write_image(phantom.image(phase), image)
        write_image(phantom.labels(phase), labels)
        write_table(dict(zip("xyz", points.T.round(4), strict=True)) | {"group": marks.groups}, table)
    return files
