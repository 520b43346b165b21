"""What options can name. The command's help lists these, so this file imports nothing heavy."""

from collections.abc import Iterable

from kernatomy.errors import InputError

EXPORT_FORMATS = "itk", "slicer", "transformix", "dicom"
FILES = {
    "field": "field.nii",
    "warped": "warped.nii.gz",
    "report": "report.html",
    "uncertainty": "uncertainty.nii.gz",
    "regions": "regions.nii.gz",
    "jacobian": "jacobian.nii.gz",
    "inverse": "inverse_field.nii",
    "slicer": "slicer_field.nii.gz",
    "transformix": "TransformParameters.txt",
    "dicom": "registration.dcm",
}
"""The outputs of a registration that `write` can name, and the file of each."""
USUAL = "field", "warped", "report"


def listed(names: str | Iterable[str]) -> list[str]:
    """Names in lower case, from a list or from one text with commas."""
    parts = names.split(",") if isinstance(names, str) else map(str, names)
    return [name.strip().lower() for name in parts if name.strip()]


def chosen_outputs(write: str | Iterable[str]) -> tuple[str, ...]:
    """The keys of `FILES` that are asked for."""
    names = set(listed(write)) - {"none", "transform", "run"}
    for name in sorted(names - FILES.keys()):
        raise InputError(f"--write names {name!r}; choose from {', '.join(FILES)}, or none")
    if "transformix" in names:  # its parameters name the field
        names.add("field")
    return tuple(name for name in FILES if name in names)
