from pathlib import Path
from typing import Any

import click

from kernatomy.cli import options, route_options
from kernatomy.cli.terminal import warn
from kernatomy.errors import InputError

_COLUMNS = {"mean": "mean", "deviation": "deviation", "median": "median", "percentile_95": "95 %", "maximum": "maximum"}


@click.command()
@route_options.transforms
@options.file("fixed", "FIXED_POINTS", "Landmarks in the fixed scan.")
@options.file("moving", "MOVING_POINTS", "The same landmarks in the moving scan.")
@click.option("--output", "-o", type=options.PATH, help="Also write the figures (.json) or each point's error (.csv).")
@click.option("--snap", is_flag=True, help="Move each mapped point to its nearest voxel, as DIR-Lab's tables do.")
@options.units
@click.option(
    "--grid",
    type=options.PATH,
    help="An image on the grid of both scans, for voxel units and --snap with another tool's transform.",
)
@route_options.direction
def command(
    transforms: tuple[Path, ...],
    fixed: Path,
    moving: Path,
    output: Path | None,
    snap: bool,
    units: str | None,
    grid: Path | None,
    inverse: bool,
    invert: tuple[int, ...],
) -> None:
    """Print the landmark error in millimetres, before and after a transform."""
    from kernatomy.io.files.atomic import refuse_overwrite, write_json
    from kernatomy.io.images.formats import read_grid
    from kernatomy.io.points.formats import read_landmark_pair
    from kernatomy.io.tables.table import write_table
    from kernatomy.io.transforms.chains import read_route
    from kernatomy.registration.quality.landmarks import landmark_errors

    if output and output.suffix.lower() not in (".json", ".csv"):
        raise InputError(f"{output}: the name must end in .json, for the figures, or .csv, for each point's error")
    refuse_overwrite([output] if output else [], [fixed, moving])
    route, common = read_route(transforms, invert, inverse), read_grid(grid) if grid else None
    start, end = route.fixed or common, route.moving or common
    if snap and end is None:
        raise InputError(f"--snap needs the grid of the scans, which {route.steps[-1].path} lacks; give --grid IMAGE")
    files = (moving, fixed) if inverse else (fixed, moving)
    pair = read_landmark_pair(*files, start, end, units, ndim=route.transform.ndim)
    errors = landmark_errors(route.transform, pair, end if snap else None)
    outside = pair.outside(start, end)
    summary = errors.summary() | {"outside": outside, "snapped": snap}

    print(_table(summary))
    if outside:
        warn(f"{outside} of {len(pair.fixed)} pairs have a point outside its image; check their units and axes (LPS)")
    if errors.unmapped:
        warn(f"{errors.unmapped} of {len(pair.fixed)} points have no inverse, and are left out of the figures after")
    if output and output.suffix.lower() == ".json":
        write_json(summary, output)
    elif output:
        groups = {"group": pair.groups} if pair.groups else {}
        write_table(
            {"point": range(1, len(pair.fixed) + 1), **groups, "before": errors.before, "after": errors.after}, output
        )


def _table(summary: dict[str, Any]) -> str:
    groups = summary.get("groups", {})
    rows = [
        ("all", summary),
        *(groups.items() if [part["count"] for part in groups.values()] != [summary["count"]] else []),
    ]
    width = max(len("error in mm") - 7, *(len(name) for name, _ in rows))
    lines = [f"{'error in mm':<{width + 7}}{'points':>8}" + "".join(f"{title:>11}" for title in _COLUMNS.values())]
    for name, part in rows:
        for stage in ("before", "after"):
            if found := part[stage]:
                figures = "".join(f"{found[key]:11.2f}" for key in _COLUMNS)
                lines.append(f"{name:<{width}} {stage:<6}{found['count']:8d}{figures}")
    return "\n".join(lines)
