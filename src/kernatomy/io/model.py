"""A shape model as a versioned file of arrays and JSON."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from kernatomy.errors import InputError
from kernatomy.io.files.archive import Archive, read_archive, write_archive
from kernatomy.learning.grams import FeatureKernel, Features, Scaling
from kernatomy.learning.statistics.covariates import Covariate
from kernatomy.learning.training import Machine
from kernatomy.shape.descriptors.protocol import HeatOptions, Protocol
from kernatomy.shape.descriptors.summaries import Summary
from kernatomy.shape.study.model import ShapeModel

KIND, VERSION = "shape-model", 1
_ARRAYS = ("weights", "support", "dual", "bias")


def write_model(model: ShapeModel, path: Path) -> None:
    machine = model.machine
    header = {
        "groups": model.groups,
        "structures": {name: asdict(protocol) for name, protocol in model.protocols.items()},
        "descriptor": {"kind": model.summaries[0].kind, "size": model.summaries[0].size},
        "covariates": {covariate.name: covariate.levels for covariate in model.covariates},
        "regress": model.regress,
        "kernels": [asdict(kernel) | {"columns": kernel.columns.tolist()} for kernel in machine.kernels],
    }
    ranges = {f"ranges_{i}": summary.ranges for i, summary in enumerate(model.summaries) if summary.ranges is not None}
    arrays = {name: getattr(machine, name) for name in _ARRAYS} | asdict(machine.scaling) | ranges
    write_archive(path, KIND, VERSION, header, arrays)


def read_model(path: Path) -> ShapeModel:
    archive = read_archive(path, KIND, VERSION)
    try:
        model = _build(archive)
        _try_out(model)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is a damaged model; run `kernatomy classify` again") from error
    return model


def _build(archive: Archive) -> ShapeModel:
    header, arrays = archive.header, archive.arrays
    protocols = {
        name: Protocol(**fields | {key: tuple(fields[key]) for key in ("times", "spacing", "finest", "coarsest")})
        for name, fields in header["structures"].items()
    }
    summary = Summary.of(**header["descriptor"])
    binned = summary.kind == "histogram"
    summaries = [replace(summary, ranges=arrays[f"ranges_{i}"] if binned else None) for i in range(len(protocols))]
    covariates = [Covariate(name, levels and tuple(levels)) for name, levels in header["covariates"].items()]
    kernels = tuple(FeatureKernel(**fields | {"columns": np.array(fields["columns"])}) for fields in header["kernels"])
    scaling = Scaling(arrays["centre"], arrays["slopes"], arrays["scale"])
    machine = Machine(scaling, kernels, *(arrays[name] for name in _ARRAYS))
    return ShapeModel(list(header["groups"]), protocols, summaries, covariates, header["regress"], machine)


def _try_out(model: ShapeModel) -> None:
    """Score a blank subject, so that parts which do not fit together show now, and not after the masks are solved."""
    columns = 0
    for protocol, summary in zip(model.protocols.values(), model.summaries, strict=True):
        HeatOptions(protocol.times, voxel_size=protocol.spacing, walls=protocol.walls, method=protocol.method)
        columns += summary.describe([summary.digest(np.zeros((1, len(protocol.times))))]).size + 1
    covariates = sum(len(covariate.levels or [0]) for covariate in model.covariates)
    removed = covariates * model.regress
    blank = np.zeros((1, columns + covariates - removed))
    scores = model.machine.scores(Features(blank, np.zeros((1, removed)), blank[0]))
    if scores.shape != (1, len(model.groups)) or not np.isfinite(scores).all():
        raise ValueError("the scores do not match the groups")
