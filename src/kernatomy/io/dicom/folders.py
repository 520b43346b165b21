"""Find the scan that a DICOM folder, or any one file of a series, stands for."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from kernatomy.errors import InputError
from kernatomy.geometry.boxes import same_box
from kernatomy.io.dicom.kinds import IMAGES, Kind, dicom_kind, folder_or_file, names_dicom
from kernatomy.io.dicom.slices import Slice, Unplaced, read_slices
from kernatomy.io.dicom.sorting import parallel_groups, split_scans
from kernatomy.io.dicom.stacks import Stack

MAX_FILES = 50_000
_LISTED = 12
_PERCENT = re.compile(r"(\d{1,3}(?:\.\d+)?) ?%(?! ?(?:in|ex)\b)", re.IGNORECASE)  # "25% In" is a depth of breath
_OF_ALL_PHASES = re.compile(r"(?<![a-z])(mip|minip|maxip|aip|ave|avg|average|mean)(?![a-z])", re.IGNORECASE)


def find_stacks(path: Path, all_phases: bool = False) -> list[Stack]:
    """The one scan that `path` stands for or, with `all_phases`, each phase of it. Only headers are read."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    path = folder_or_file(path)
    stacks, faults = _in_folder(path) if path.is_dir() else _around_file(path, all_phases)
    if all_phases:
        stacks = _phases(stacks) or stacks
    if len(stacks) > 1 and not (all_phases and _phases(stacks)):
        raise InputError(_how_to_choose(path, stacks))
    for fault in faults:  # were it the last slice, no gap would show
        if any(_lacks(stack, fault) for stack in stacks):
            raise fault
    return stacks


def series_files(path: Path) -> list[Path]:
    """The files of the series that a file belongs to, with all of its phases."""
    return sorted({part.path for part in _series_of(path)[1]} | {path})


def _in_folder(path: Path) -> tuple[list[Stack], list[Unplaced]]:
    """Localisers, screen captures and single slices count only if the folder has nothing better."""
    slices, faults = _read_headers(_at_most(path.rglob("*"), path))
    if not slices:
        cause = f", as {faults[0]}" if faults else ""
        raise InputError(f"{path} holds no DICOM slices of a CT, MR or PET scan{cause}")
    groups = parallel_groups(slices)
    ranks = [(not g[0].is_localiser, g[0].kind is not Kind.PICTURE and g[0].size[2] == 1, len(g) > 1) for g in groups]
    best = [group for group, rank in zip(groups, ranks, strict=True) if rank == max(ranks)]
    return _stacks(best, path), faults


def _around_file(path: Path, all_phases: bool) -> tuple[list[Stack], list[Unplaced]]:
    own, series, faults = _series_of(path)
    named = {part.identity for part in own}
    groups = [group for group in parallel_groups([*series, *own]) if any(part.identity in named for part in group)]
    if len(own) > 1 and any(len(group) > 1 for group in groups):  # without a reference image among the frames
        groups = [group for group in groups if len(group) > 1]
    stacks = _stacks(groups, path)
    chosen = [stack for stack in stacks if any(part.identity in named for part in stack.slices)] or stacks
    kinds = {stack.slices[0].contrast for stack in chosen}
    return [stack for stack in stacks if stack.slices[0].contrast in kinds] if all_phases else chosen, faults


def _series_of(path: Path) -> tuple[list[Slice], list[Slice], list[Unplaced]]:
    """A file's slices, those of its series in its folder, and the files there that give none."""
    if (kind := dicom_kind(path)) is None or kind not in IMAGES:
        raise InputError(f"{path} is {kind.value if kind else 'not DICOM'}; a DICOM CT, MR or PET scan is needed")
    own = read_slices(path, kind)
    if len({part.position for part in own}) > 1 and "ConcatenationUID" not in Stack(own, "").header:
        return own, [], []  # it is a whole scan by itself
    slices, faults = _read_headers(_at_most(path.parent.iterdir(), path.parent))
    return own, [part for part in slices if part.series == own[0].series], faults


def _at_most(paths: Iterable[Path], folder: Path) -> list[Path]:
    files = sorted(itertools.islice(paths, MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{folder} holds more than {MAX_FILES:,} files, the limit; give the series its own folder")
    return files


def _read_headers(files: Sequence[Path]) -> tuple[list[Slice], list[Unplaced]]:
    slices, faults = [], []
    for path in files:
        if (kind := dicom_kind(path)) and kind in IMAGES:
            try:
                slices += read_slices(path, kind)
            except Unplaced as fault:
                faults += [fault] if fault.series or kind is not Kind.PICTURE else []
        elif kind is None and names_dicom(path) and path.is_file() and not path.name.startswith("."):
            faults.append(Unplaced(f"{path} is damaged, or is not DICOM", path))
    return slices, faults


def _stacks(groups: Sequence[list[Slice]], path: Path) -> list[Stack]:
    return [Stack(scan, str(path)) for group in groups for scan in split_scans(group, str(path))]


def _lacks(stack: Stack, fault: Unplaced) -> bool:
    """Whether a file that gave no slice may be one of this scan's."""
    first = stack.slices[0]
    near = fault.series == first.series if fault.series else fault.path.parent == first.path.parent and not first.frame
    return near and fault.size in ((), first.size)


def _phases(stacks: list[Stack]) -> list[Stack]:
    """The scans in order, if they are the phases of one series, or series that each give their per cent of a cycle."""
    if len({stack.slices[0].series for stack in stacks}) > 1:
        percents = {stack: percent for stack in stacks if (percent := _percent(stack.slices[0])) is not None}
        if not 1 < len(set(percents.values())) == len(percents):
            return []
        stacks = sorted(percents, key=percents.__getitem__)
        if len({stack.slices[0].frame_of_reference for stack in stacks}) > 1:
            return []
    elif len({stack.slices[0].contrast for stack in stacks}) > 1:
        return []
    first = stacks[0].grid
    return stacks if all(s.grid.shape == first.shape and same_box(s.grid, first) for s in stacks) else []


def _percent(part: Slice) -> float | None:
    if _OF_ALL_PHASES.search(part.description):
        return None
    described = _PERCENT.search(part.description)
    return next((time for time in part.times[:2] if time >= 0), float(described[1]) if described else None)


def _what_differs(part: Slice, others: Sequence[Slice]) -> str:
    """The first value, such as its ImageType, that tells a slice from the others of its series."""
    contrasts = zip(part.contrast, *(other.contrast for other in others if other.series == part.series), strict=True)
    return next(
        (re.sub(r"[][']", "", values[0]).replace(", ", " ") for values in contrasts if len(set(values)) > 1), ""
    )


def _how_to_choose(path: Path, stacks: Sequence[Stack]) -> str:
    firsts = [stack.slices[0] for stack in stacks]
    kinds = [_what_differs(part, firsts) for part in firsts]
    if len({part.path for part in firsts}) == 1:
        if not any(kinds) and _phases(list(stacks)):
            return f"{path} is 4-D, with {len(stacks)} phases; `kernatomy series` registers such a file"
        named = ", ".join(dict.fromkeys(filter(None, kinds))) or "in different places"
        return f"{path} holds {len(stacks)} scans ({named[:200]}); split it first, as dcm2niix does"
    listed = [
        f"{part.path} ({part.description!r}, {kind + ', ' if kind else ''}{len(stack.slices)} slices)"
        for stack, part, kind in zip(stacks[:_LISTED], firsts, kinds, strict=False)
    ]
    more = "; and more" if len(stacks) > _LISTED else ""
    return f"{path} holds {len(stacks)} scans; to choose one, name any of its files: {'; '.join(listed)}{more}"
