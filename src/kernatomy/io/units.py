"""The units of length that headers name."""

from kernatomy.errors import InputError

_MILLIMETRES = {
    **dict.fromkeys(["", "?", "mm", "millimeter", "millimetre", "pixel", "px", "voxel"], 1.0),
    **dict.fromkeys(["m", "meter", "metre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 10.0),
    **dict.fromkeys(["um", "μm", "micron", "micrometer", "micrometre"], 1e-3),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-6),
}


def millimetres(unit: str, field: str, path: object) -> float:
    """The millimetres in a unit that a file's `field` names. A length with no unit counts as millimetres."""
    name = unit.strip().casefold()
    if (factor := _MILLIMETRES.get(name if len(name) < 4 else name.removesuffix("s"))) is None:
        raise InputError(f"{path} has the unit {unit[:20]!r} in {field}, which is none of m, cm, mm, um and nm")
    return factor
