"""One pair, from its files to a folder of results."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kernatomy.cli.registration_options import FILES
from kernatomy.compute.threads import thread_count, thread_map, use_threads
from kernatomy.errors import InputError
from kernatomy.geometry.resample import resample
from kernatomy.io.atomic import atomic_folder, refuse_overwrite, write_json
from kernatomy.io.fields import write_field
from kernatomy.io.images import read_image, read_phases, write_image
from kernatomy.io.provenance import sha256, versions
from kernatomy.io.transforms import write_transform
from kernatomy.registration.levels import Progress
from kernatomy.registration.register import register
from kernatomy.registration.settings import Settings


@dataclass(frozen=True)
class Method:
    settings: Settings
    config: Path | None = None
    device: str | None = None
    weights: str | None = None

    @classmethod
    def of(cls, preset: str, config: Path | None, device: str | None, weights: str | None, **changes: Any) -> Method:
        settings = Settings.preset(preset)
        if config:
            from kernatomy.io.config import read_config

            settings = read_config(config, settings)
        return cls(settings.changed(**{k: v for k, v in changes.items() if v is not None}), config, device, weights)


@dataclass(frozen=True)
class Job:
    fixed: Path
    moving: Path
    method: Method
    write: tuple[str, ...]
    fixed_mask: Path | None = None
    moving_mask: Path | None = None
    regions: Path | None = None
    phases: tuple[Path, ...] = ()
    landmarks: tuple[Path, Path] | None = None
    units: str | None = None
    labels: tuple[Path, Path] | None = None


def run_job(job: Job, output: Path, threads: int | None, progress: Progress) -> dict[str, Any]:
    started, method = time.perf_counter(), job.method
    inputs = {
        name: path
        for name in ("fixed", "moving", "fixed_mask", "moving_mask", "regions")
        if (path := getattr(job, name))
    }
    if method.weights not in (None, "auto"):
        inputs["weights"] = Path(str(method.weights))
    if job.phases and method.weights != "auto":
        raise InputError("--phase serves --weights auto; `kernatomy series` registers several phases")
    names = ["transform.npz", "run.json", *(FILES[name] for name in job.write)]
    refuse_overwrite([output / name for name in names], [*inputs.values(), *job.phases, method.config])
    with use_threads(threads):
        images = dict(zip(inputs, thread_map(read_image, inputs.values()), strict=True))
        fixed, moving = images.pop("fixed"), images.pop("moving")
        given: dict[str, Any] = dict(images) | ({"device": method.device} if method.device else {})
        if job.phases:
            from kernatomy.registration.weights import automatic_weights

            given["weights"] = automatic_weights(
                fixed, [moving, *(p for path in job.phases for p in read_phases(path))]
            )
        elif method.weights == "auto":
            given["weights"] = "auto"
        with atomic_folder(output) as folder:
            result = register(fixed, moving, preset=method.settings, progress=progress, **given)
            transform = result.transform
            write_transform(transform, folder / "transform.npz")
            if "field" in job.write:
                write_field(transform, fixed.grid, folder / FILES["field"])
            if "warped" in job.write:
                write_image(resample(moving, transform, fixed.grid), folder / FILES["warped"])
            if "regions" in job.write:
                write_image(result.regions.on(fixed.grid.reversed()).reversed(), folder / FILES["regions"])
            if "jacobian" in job.write:
                write_image(transform.jacobian_determinant(fixed.grid), folder / FILES["jacobian"])
            record = {
                "inputs": {name: {"path": str(path), "sha256": sha256(path)} for name, path in inputs.items()},
                "settings": asdict(result.settings),
                "threads": thread_count(),
                "zero_shares": result.zero_shares,
                "seconds": {"register": result.seconds, "total": time.perf_counter() - started},
                "versions": versions(),
            }
            write_json(record, folder / "run.json")
    return record


def summary_lines(record: dict[str, Any], output: Path) -> list[str]:
    return [f"Wrote {output} in {record['seconds']['total']:.1f} s"]
