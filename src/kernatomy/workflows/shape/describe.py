"""The heat maps and descriptors of a list of masks, as files."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from kernatomy.compute.cluster import workers
from kernatomy.compute.progress import Progress, part_of
from kernatomy.compute.threads import use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.image import Image
from kernatomy.io.files.atomic import atomic_folder, refuse_overwrite, write_json
from kernatomy.io.images.segmentations import WHOLE, parse_structures
from kernatomy.io.tables.cohort import read_all_shapes
from kernatomy.io.tables.table import write_table
from kernatomy.io.voxels import RAS
from kernatomy.shape.descriptors.protocol import HeatOptions, Protocol, log_heats
from kernatomy.shape.descriptors.summaries import Summary
from kernatomy.workflows.inputs import PathLike, as_list


@dataclass(frozen=True)
class Described:
    output: Path
    speck_voxels: int

    def __str__(self) -> str:
        dropped = f"; {self.speck_voxels} stray voxels were dropped" if self.speck_voxels else ""
        return f"Wrote {self.output / 'descriptors.csv'}{dropped}"


def describe(
    masks: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    structure: str | Sequence[str] = (),
    descriptor: Any = None,
    cache: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    truncate: int | None = None,
    **heat: Any,
) -> Described:
    """Write the heat maps and the descriptors of masks into the folder `output`. The keywords are the options."""
    options = HeatOptions(**heat) if truncate is None else HeatOptions(method="truncated", modes=truncate, **heat)
    output, summary = Path(output), Summary.of(descriptor or "quantiles")
    files, cache = [Path(mask) for mask in as_list(masks)], Path(cache or output / "cache")
    with workers(jobs, scheduler), use_threads(jobs):
        specks = _write_descriptions(files, as_list(structure), options, summary, output, cache, part_of(progress))
    return Described(output, specks)


def _write_descriptions(
    files: Sequence[Path],
    structures: Sequence[str] | None,
    options: HeatOptions,
    summary: Summary,
    output: Path,
    cache: Path,
    progress: Progress,
) -> int:
    """Write descriptors.csv, settings.json and a 4-D map a mask in heat/. Return the count of stray voxels dropped."""
    wanted = parse_structures(structures)
    read = read_all_shapes(files, wanted)
    if faults := [str(row) for row in read if isinstance(row, InputError)]:
        raise InputError(". ".join(faults))
    by_structure = zip(*(row for row in read if not isinstance(row, InputError)), strict=True)
    maps = {name: [_map_name(number, path, name) for number, path in enumerate(files, 1)] for name in wanted}
    refuse_overwrite([output / name for names in maps.values() for name in names], files)
    rows: list[dict] = []
    settings, features = {}, []
    with atomic_folder(output) as folder:
        for structure, shapes in zip(wanted, by_structure, strict=True):
            protocol, digests = Protocol.fit(shapes, options), []
            heats = log_heats(shapes, protocol, cache)
            for path, name, shape, heat in zip(files, maps[structure], shapes, heats, strict=True):
                _write_map(protocol.prepare(shape), heat, folder / name)
                digests.append(summary.digest(heat))
                sizes = {
                    "volume": float(f"{shape.volume:.7g}"),
                    "pieces": shape.pieces,
                    "speck_voxels": shape.speck_voxels,
                }
                rows.append({"mask": str(path), "structure": structure, "heat": name} | sizes)
                progress("heat diffusion", len(rows) / (len(files) * len(wanted)))
            fitted = summary.fit(digests)
            features.append(fitted.describe(digests))
            ranges = {} if fitted.ranges is None else {"bin_ranges": np.exp(fitted.ranges).tolist()}
            settings[structure] = asdict(protocol) | {"descriptor": summary.kind} | ranges
        values = np.concatenate(features).round(6)
        part = "q" if summary.kind == "quantiles" else "bin"
        columns = {f"t{time + 1:02}_{part}{i + 1:02}": values[:, time, i] for time, i in np.ndindex(values.shape[1:])}
        write_table({key: [row[key] for row in rows] for key in rows[0]} | columns, folder / "descriptors.csv")
        write_json(settings, folder / "settings.json")
    return sum(row["speck_voxels"] for row in rows)


def _map_name(number: int, path: Path, structure: str) -> str:
    """Numbered, because every FreeSurfer subject's file is called aseg.mgz."""
    words = [f"{number:04}", path.name.partition(".")[0], *([] if structure == WHOLE else [structure])]
    return "heat/" + re.sub(r"[^\w+-]", "_", "_".join(words)) + ".nii.gz"


def _write_map(mask: Image, log_heat: np.ndarray, path: Path) -> None:
    data = np.zeros((*mask.grid.shape, log_heat.shape[1]), np.float32)
    data[mask.data] = np.exp(log_heat)
    # Times lie on the fourth axis, where viewers step through them.
    image = nibabel.Nifti1Image(data, RAS @ mask.grid.affine)
    image.header.set_xyzt_units("mm")
    path.parent.mkdir(exist_ok=True)
    nibabel.save(image, path)
