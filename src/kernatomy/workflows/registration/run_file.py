"""`run.json`: what a run writes there, and what a later run reads back."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kernatomy.compute.threads import thread_map
from kernatomy.io.files.atomic import atomic_folder
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.quality.figures import Figures
from kernatomy.registration.quality.verdict import Check, Verdict
from kernatomy.registration.result import Registration
from kernatomy.registration.settings import Settings
from kernatomy.registration.solve.level import Trace
from kernatomy.workflows.provenance import sha256
from kernatomy.workflows.registration.recipe import Asked

VERSION = 1


@dataclass(frozen=True)
class HashedInput:
    path: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class RunFile:
    """Of one pair; docs/checking.md explains each field. A phase of a series names its scans in place of its inputs."""

    version: int = VERSION
    verdict: Verdict
    reasons: list[str]
    checks: list[Check]
    quality: Figures
    outputs: list[str]
    transform_sha256: str
    settings: Settings
    zero_share: float
    zero_shares: list[float]
    levels: list[Trace]
    seconds: dict[str, float]
    threads: int | None = None
    inputs: dict[str, HashedInput] | None = None
    asked: Asked | None = None
    versions: dict[str, str] | None = None
    fixed: str | None = None
    moving: str | None = None

    @classmethod
    def of(
        cls, result: Registration, quality: Quality, outputs: list[str], digest: str, seconds: dict[str, float]
    ) -> RunFile:
        return cls(
            verdict=quality.verdict,
            reasons=quality.reasons,
            checks=quality.checks,
            quality=quality.measured,
            outputs=outputs,
            transform_sha256=digest,
            settings=result.settings,
            zero_share=result.zero_share,
            zero_shares=result.zero_shares,
            levels=result.traces,
            seconds=seconds,
        )


@dataclass(frozen=True)
class EarlierFiles:
    """The outputs that a folder's run.json lists, and the hash of the transform that they came from."""

    outputs: tuple[str, ...] = ()
    transform_sha256: str | None = None

    @classmethod
    def of(cls, folder: Path) -> EarlierFiles:
        try:
            found = json.loads((folder / "run.json").read_bytes())
            return cls(tuple(found["outputs"]), found.get("transform_sha256"))
        except (OSError, ValueError, TypeError, LookupError):
            return cls()


def hashed(inputs: Mapping[str, Path]) -> dict[str, HashedInput]:
    hashes = thread_map(sha256, inputs.values())
    return {role: HashedInput(str(path), digest) for (role, path), digest in zip(inputs.items(), hashes, strict=True)}


def still_true(folder: Path, run: RunFile) -> list[str]:
    """The outputs of a new run, with those that the folder's earlier run wrote from the very same transform."""
    earlier = EarlierFiles.of(folder)
    kept = earlier.outputs if earlier.transform_sha256 == run.transform_sha256 else ()
    return list(dict.fromkeys([*run.outputs, *kept]))


@contextmanager
def replacing_run(folder: Path, inputs: Collection[Path]) -> Iterator[Path]:
    """`atomic_folder`, which then removes the outputs that the earlier run.json lists and the new one does not.

    An old warped image or report beside a new transform would pass for its own. Inputs are never removed.
    """
    earlier = EarlierFiles.of(folder).outputs
    with atomic_folder(folder) as scratch:
        yield scratch
    present = EarlierFiles.of(folder).outputs
    for path in [path for path in folder.rglob("*") if path.is_file()] if earlier else ():
        name = path.relative_to(folder).as_posix()
        if name in earlier and name not in present and not any(path.samefile(source) for source in inputs):
            path.unlink()
