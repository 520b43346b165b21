"""Write the files of one registration, and its run.json."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from kernatomy.cli.registration_options import FILES
from kernatomy.compute.threads import Result, later, thread_map
from kernatomy.geometry.image import Image
from kernatomy.geometry.inverse import invert
from kernatomy.geometry.resample import resample
from kernatomy.io.files.atomic import atomic_folder
from kernatomy.io.images.formats import write_image
from kernatomy.io.transforms.fields import write_field
from kernatomy.io.transforms.saved import write_transform
from kernatomy.io.transforms.transformix import transformix_parameters
from kernatomy.registration.quality.assessment import Quality, assess
from kernatomy.registration.register import Registration
from kernatomy.registration.solve.level import Progress
from kernatomy.workflows.provenance import sha256


@dataclass(frozen=True, eq=False)
class Outcome:
    result: Registration
    moving: Image
    headers: tuple[Any, ...] = ()  # of the fixed and the moving DICOM scan, for the output "dicom"
    scoring: Mapping[str, Any] = field(default_factory=dict)  # the keywords of `assess`
    quality: Quality | None = None  # if it is known; otherwise it is assessed while the first files are written

    def write(self, names: tuple[str, ...], folder: Path, home: Path, progress: Progress | None) -> dict[str, Any]:
        """Write transform.npz and these outputs into a scratch folder that will become `home`, and describe the run."""
        result, seconds = self.result, {"register": self.result.seconds}

        def timed(name: str, work: Callable[[], Result]) -> Result:
            started, value = time.perf_counter(), work()
            seconds[name] = time.perf_counter() - started
            return value

        quality = later(lambda: self.quality or timed("check", partial(assess, result, **self.scoring)))
        for done, name in enumerate(("transform", *names)):
            if progress:
                progress(f"writing {name}", done / (1 + len(names)))
            timed(name, partial(self._write_one, name, folder / FILES.get(name, "transform.npz"), home, quality))
        return quality().record() | {
            "outputs": file_names(names),
            "transform_sha256": sha256(folder / "transform.npz"),
            "settings": asdict(result.settings),
            "zero_share": float(result.zero_share),
            "zero_shares": [float(share) for share in result.zero_shares],
            "levels": [asdict(trace) for trace in result.traces],
            "seconds": seconds,
        }

    def _write_one(self, name: str, path: Path, home: Path, quality: Callable[[], Quality]) -> None:
        transform = self.result.transform
        grid = transform.fixed
        match name:
            case "transform":
                write_transform(transform, path)
            case "field" | "slicer":
                write_field(transform, grid, path, slicer=name == "slicer", device=self.result.device)
            case "inverse":
                write_field(invert(transform), transform.moving, path)
            case "warped":
                write_image(resample(self.moving, transform, grid), path)
            case "regions":
                write_image(self.result.regions.on(grid.reversed()).reversed(), path)
            case "jacobian":
                write_image(transform.jacobian_determinant(grid.reversed()).reversed(), path)
            case "transformix":
                path.write_text(transformix_parameters(grid, home.resolve() / FILES["field"]), encoding="utf-8")
            case "dicom":
                from kernatomy.io.dicom.spatial import write_registration

                write_registration(transform, grid, path, *self.headers)
            case "report":
                from kernatomy.report.registration.report import write_report

                write_report(self.result, quality(), path)


def file_names(names: Iterable[str]) -> list[str]:
    return ["transform.npz", *(FILES[name] for name in names), "run.json"]


def hashed(inputs: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    hashes = thread_map(sha256, inputs.values())
    return {role: {"path": str(path), "sha256": h} for (role, path), h in zip(inputs.items(), hashes, strict=True)}


def earlier_record(folder: Path) -> dict[str, Any]:
    """The folder's run.json, or nothing if it has none that can be read."""
    try:
        return dict(json.loads((folder / "run.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def still_true(folder: Path, record: Mapping[str, Any]) -> list[str]:
    """The outputs of a new run, with those that the folder's earlier run wrote from the very same transform."""
    earlier = earlier_record(folder)
    same = earlier.get("transform_sha256") == record["transform_sha256"]
    return list(dict.fromkeys([*record["outputs"], *(earlier.get("outputs", ()) if same else ())]))


@contextmanager
def replacing_run(folder: Path, inputs: Collection[Path]) -> Iterator[Path]:
    """`atomic_folder`, which then removes the outputs that the earlier run.json lists and the new one does not.

    An old warped image or report beside a new transform would pass for its own. Inputs are never removed.
    """
    earlier = earlier_record(folder).get("outputs", ())
    with atomic_folder(folder) as scratch:
        yield scratch
    later = earlier_record(folder)["outputs"]
    for path in [path for path in folder.rglob("*") if path.is_file()] if earlier else ():
        name = path.relative_to(folder).as_posix()
        if name in earlier and name not in later and not any(path.samefile(source) for source in inputs):
            path.unlink()
