"""The demo's pair of scans, as the files that a user would bring."""

from pathlib import Path

from kernatomy.io.images.formats import write_image
from kernatomy.io.tables.table import write_table
from kernatomy.synthetic.phantom import Phantom


def write_demo_scans(folder: Path) -> dict[str, object]:
    """Write the phantom at both ends of a breath. Returns the files, as the command `register` takes them."""
    endings = {"images": ".nii.gz", "labels": "_labels.nii.gz", "landmarks": ".csv"}
    files = {kind: (folder / f"exhale{ending}", folder / f"inhale{ending}") for kind, ending in endings.items()}
    phantom = Phantom((144, 108, 94))
    marks = phantom.landmarks()
    for side, (phase, points) in enumerate(((0.0, marks.fixed), (0.5, marks.moving))):
        write_image(phantom.image(phase), files["images"][side])
        write_image(phantom.labels(phase), files["labels"][side])
        write_table(
            dict(zip("xyz", points.T.round(4), strict=True)) | {"group": marks.groups}, files["landmarks"][side]
        )
    fixed, moving = files.pop("images")
    return {"fixed": fixed, "moving": moving, **files}
