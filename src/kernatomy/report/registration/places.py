"""Where to look first: the worst places of a registration, each with a step that helps in its case."""

from dataclasses import dataclass

import numpy as np

from kernatomy.geometry.grid import Grid
from kernatomy.geometry.image import Image
from kernatomy.geometry.resample import resample
from kernatomy.registration.quality.assessment import Quality
from kernatomy.registration.quality.labels import LabelScore
from kernatomy.registration.quality.landmarks import LandmarkPair, landmark_errors
from kernatomy.registration.result import Registration
from kernatomy.report.registration.maps import Map
from kernatomy.report.registration.outlines import LEVEL, Outline

_EACH = 3  # places of a kind
_APART = 0.15  # of the subject's size: peaks that lie closer are one place
_BESIDE = 2.0  # voxels: a point this near to a sliding surface may have been given to the wrong side


@dataclass(frozen=True, eq=False)
class Place:
    """`case` names the step in registration_steps.html. `map` and `outline` are what shows the trouble there."""

    title: str
    figure: str
    point: np.ndarray | None  # in the fixed scan, if the report shows it
    case: str
    map: str = ""
    outline: Outline | None = None


def label_places(result: Registration, quality: Quality, outlines: dict[int, Outline], grid: Grid) -> list[Place]:
    """Every label, the worst first, where its two outlines differ most."""

    def place(score: LabelScore) -> Place:
        outline = outlines[score.label]
        case = "lone_label" if score.only_in else "guide_label" if score.guided else _or_model(result, "label")
        figure = f"only in the {score.only_in} map" if score.only_in else f"Dice {score.dice:.2f}"
        title = f"{'Guide label' if score.guided else 'Label'} {outline.name}"
        return Place(title, figure, _mismatch(outline, grid), case, outline=outline)

    return list(map(place, sorted(quality.measured.labels or (), key=lambda score: (not score.only_in, score.dice))))


def worst_places(
    result: Registration, quality: Quality, maps: dict[str, Map], labels: list[Place], grid: Grid
) -> list[Place]:
    """What was measured comes before what is only estimated."""
    apart, voxel = _APART * quality.measured.size, quality.measured.voxel
    ratios, inside = maps["jacobian"].measured, maps["jacobian"].codes.data > 0
    case = "guided_fold" if result.guides.terms else "fold"
    places = [
        Place("Fold", f"Jacobian {-depth:.2f}", point, case, "jacobian")
        for point, depth in _peaks(Image(-ratios.data, ratios.grid), inside & (ratios.data <= 0), apart)
    ]
    places += [place for place in labels if place.case == "lone_label"][:1]
    places += [place for place in labels if place.case != "lone_label"][:_EACH]
    if result.guides.landmarks:
        worst = _worst_pairs(result, LandmarkPair(*result.guides.landmarks), grid)
        places += [Place("Guide landmark", f"{gap:.1f} mm off", at, "guide") for at, gap in worst if gap > voxel]
    for point, gap in _worst_pairs(result, quality.scoring.landmarks, grid) if quality.scoring.landmarks else ():
        around = point + _BESIDE * voxel * np.vstack([np.eye(grid.ndim), -np.eye(grid.ndim)])
        case = "sliding" if np.ptp(result.regions(around)) else _or_model(result, "landmark")
        places.append(Place("Scoring landmark", f"{gap:.1f} mm off", point, case))
    if result.uncertainty and quality.measured.radius:
        radius = maps["radius"].measured
        seen = resample(Image(result.uncertainty.seen, result.uncertainty.radius.grid), None, radius.grid).data
        places += [
            Place("Error radius", f"about {value:.1f} mm", point, _or_model(result, "radius"), "radius")
            for point, value in _peaks(
                radius, inside & seen & (radius.data >= quality.measured.radius.percentile_75), apart
            )
        ]
    return places


def _or_model(result: Registration, case: str) -> str:
    """Only the kernel machine takes guides, so the other models need other steps."""
    return "linear" if result.settings.model != "deformable" else "composed" if result.settings.compose else case


def _peaks(image: Image, where: np.ndarray, apart: float) -> list[tuple[np.ndarray, float]]:
    points, values, found = image.grid.to_world(np.argwhere(where)), image.data[where], []
    for _ in range(_EACH):
        if len(values):
            found.append((points[values.argmax()], float(values.max())))
            far = ((points - found[-1][0]) ** 2).sum(1) > apart**2
            points, values = points[far], values[far]
    return found


def _worst_pairs(result: Registration, pairs: LandmarkPair, grid: Grid) -> list[tuple[np.ndarray, float]]:
    errors, points = landmark_errors(result.transform, pairs).after, np.asarray(pairs.fixed)
    rows = np.flatnonzero(np.isfinite(errors) & grid.contains(points))
    return [(points[row], float(errors[row])) for row in rows[np.argsort(-errors[rows])[:_EACH]]]


def _mismatch(outline: Outline, grid: Grid) -> np.ndarray | None:
    """A voxel that one of the two outlines lacks: in the slice that has the most of them, the one nearest to them."""
    counts = np.zeros(grid.shape, np.uint8)
    for volume in (*outline.fixed, *outline.warped):
        corner = np.rint(grid.to_index(volume.grid.origin)).astype(int)
        counts[tuple(map(slice, corner, corner + volume.grid.shape))] += volume.data > LEVEL
    if not len(voxels := np.flatnonzero(counts == 1)) and not len(voxels := np.flatnonzero(counts)):
        return None
    indices = np.column_stack(np.unravel_index(voxels, grid.shape))
    indices = indices[indices[:, 0] == np.bincount(indices[:, 0]).argmax()]
    return grid.to_world(indices[((indices - indices.mean(0)) ** 2).sum(1).argmin()])
