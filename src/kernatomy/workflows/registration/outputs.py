"""The files of one registration."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernatomy.compute.progress import Progress
from kernatomy.compute.threads import Result, later
from kernatomy.geometry.inverse import invert
from kernatomy.geometry.resample import resample
from kernatomy.io.images.formats import write_image
from kernatomy.io.transforms.fields import write_field
from kernatomy.io.transforms.saved import write_transform
from kernatomy.io.transforms.transformix import transformix_parameters
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.result import Registration
from kernatomy.workflows.choices import FILES
from kernatomy.workflows.provenance import sha256
from kernatomy.workflows.registration.run_file import RunFile

if TYPE_CHECKING:
    from kernatomy.report.registration.treatment import Drawing


def file_names(names: Iterable[str]) -> list[str]:
    return ["transform.npz", *(FILES[name] for name in names), "run.json"]


def write_outputs(
    result: Registration,
    judge: Callable[[], tuple[Registration, Quality]],
    names: tuple[str, ...],
    folder: Path,
    home: Path,
    progress: Progress,
    headers: tuple[Any, ...] = (),
    drawings: Sequence[Drawing] = (),
) -> tuple[RunFile, Registration, Quality]:
    """Write transform.npz and these outputs into a scratch folder that will become `home`, and describe the run.

    `judge` gives the result with its verdict, and runs while the first files are written. `headers` are the two DICOM
    scans, for the output "dicom", and `drawings` are for the report.
    """
    seconds = {"register": result.seconds}

    def timed(name: str, work: Callable[[], Result]) -> Result:
        started, value = time.perf_counter(), work()
        seconds[name] = time.perf_counter() - started
        return value

    def judged_and_saved() -> tuple[Registration, Quality]:
        found = timed("check", judge)
        timed("transform", partial(write_transform, found[0].transform, folder / "transform.npz"))
        return found

    def report(path: Path) -> None:
        from kernatomy.report.registration.report import write_report

        write_report(result, verdict()[1], path, sha256(folder / "transform.npz"), drawings)

    verdict = later(judged_and_saved)
    for done, name in enumerate(names):
        progress(f"writing {name}", done / len(names))
        path = folder / FILES[name]
        timed(name, partial(report, path) if name == "report" else partial(_write, name, result, path, home, headers))
    result, quality = verdict()
    return RunFile.of(result, quality, file_names(names), sha256(folder / "transform.npz"), seconds), result, quality


def _write(name: str, result: Registration, path: Path, home: Path, headers: tuple[Any, ...]) -> None:
    transform, grid = result.transform, result.transform.fixed
    match name:
        case "uncertainty":
            write_image(transform.radius_on(grid), path)
        case "field" | "slicer":
            write_field(transform, grid, path, slicer=name == "slicer", device=result.device)
        case "inverse":
            write_field(invert(transform), transform.moving, path)
        case "warped":
            write_image(resample(result.moving, transform, grid), path)
        case "regions":
            write_image(result.regions.on(grid.reversed()).reversed(), path)
        case "jacobian":
            write_image(transform.jacobian_determinant(grid.reversed()).reversed(), path)
        case "transformix":
            path.write_text(transformix_parameters(grid, home.resolve() / FILES["field"]), encoding="utf-8")
        case "dicom":
            from kernatomy.io.dicom.spatial import write_registration

            write_registration(transform, grid, path, *headers)
