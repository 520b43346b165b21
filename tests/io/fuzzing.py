"""A small file of every format with a job that reads it, and the ways in which a file is damaged."""

import gzip
import io
import re
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import pydicom
import SimpleITK as sitk
from hypothesis import strategies as st

import kernatomy as ka
from kernatomy.geometry.transform import Registered
from kernatomy.io.labels import LabelMap, Legend
from tests.io import samples
from tests.io.dicom.encoding import compress, write_enhanced

GRID = ka.Grid((6, 5, 4), (2, 2, 3), (-5, -4, -3))
NUMBERS = [
    b"0",
    b"-1",
    b"1",
    b"2",
    b"3",
    b"4",
    b"7",
    b"300",
    b"70000",
    b"0.001",
    b"1e30",
    b"1e-30",
    b"nan",
    b"inf",
    b"",
]
WORDS = [
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b" ",
    b"#",
    b"\0",
    b"\\",
    b"[",
    b"{",
    b"}",
    b"(",
    b":",
    b"=",
    b"~",
    b"%d",
]
WORDS += [b"none", b"null", b"LIST", b"list", b"\xc3\xab", b"\xff\xff\xff\xff", b"\xff\xff\x7f\x7f", b"\0\0\xc0\x7f"]
CHANGES = st.lists(
    st.tuples(
        st.sampled_from(["number", "line", "insert", "overwrite", "remove", "repeat", "cut", "element"]),
        st.integers(0, 2**16 - 1).map(lambda place: place * 40503 % 2**16 / 2**16),  # spread evenly over the file
        st.sampled_from(NUMBERS) | st.sampled_from(WORDS) | st.binary(min_size=1, max_size=3),
    ),
    min_size=1,
    max_size=3,
)

_FCSV = "# CoordinateSystem = RAS\n# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
_POINTS = {
    "a.csv": 'Case 1\nname,x (mm),y,z,group\n"a, b",1,2,3,rib\nc,0.5,-1,2,lung\n',
    "semicolons.csv": "label;r;a;s;defined\r\na;1,5;2;3;1\r\nb;0;0;0;0\r\n",
    "elastix.txt": "point\n2\n1 2 3\n0 1 2\n",
    "a.pts": "#X Y Z\n1\t2\t3\n0\t1\t2\n",
    "a.fcsv": _FCSV + "1,1,2,3,0,0,0,1,1,1,0,a,,,2,0\n2,0,0,0,0,0,0,1,1,1,0,b,,,0,0\n",
    "a.mrk.json": '{"markups": [{"coordinateUnits": "um",\n"controlPoints": [\n{"position": [1, 2, 3]}\n]}]}',
}
_NRRD = "NRRD0005\ntype: short\ndimension: 3\nsizes: 2 2 2\nspacings: 1 2 3\naxis mins: 0 1 2\nencoding: text\n"
_OURS = ["a.nii", "a.nii.gz", "a.mgh", "a.mgz", "a.nrrd", "a.nhdr", "a.mha", "b.mhd"]
_THEIRS = ["a.seg.nrrd", "two.nii", "analyze.hdr", "packed.nrrd", "packed.mha", "old.nrrd", "a.png", "a.jpg", "a.tif"]
_FIELDS = ["field.nii", "field.nrrd", "field.mha"]
JOBS = {
    **{name: f"apply t.npz {name} -o out/a.nrrd" for name in _OURS},
    **{name: f"convert {name} -o out/a.nrrd" for name in (*_THEIRS, "fixed/0.dcm")},
    "moving/3.dcm": "convert moving -o out/a.nii",
    "enhanced.dcm": "convert enhanced.dcm -o out/a.nii",
    **{name: f"apply t.npz {name} -o out/{name}" for name in _POINTS},
    **{
        name: f"apply {name} a.nii --onto a.nii -o out/a.nii"
        for name in ("t.npz", *_FIELDS, "t.tfm", "t.mat", "t.h5", "reg.dcm")
    },
    **{name: f"apply t.npz {name} -o out/a.dcm --onto fixed --source moving" for name in ("dose.dcm", "contours.dcm")},
    "doses.csv": "accumulate doses.csv --onto fixed -o out/a.dcm",
    "pairs.csv": "batch pairs.csv -o out/batch",
    "cohort.csv": "classify cohort.csv -o out/study --covariate age --jobs 1",
    "model.npz": "predict model.npz none.csv --jobs 1",
    "settings.toml": "register none.nii none.nii --config settings.toml -o out/run",
}
"""The command that reads each file."""
EXIT_CODES = {"pairs.csv": 1, "cohort.csv": 2, "model.npz": 2, "settings.toml": 2}
"""Those of the long jobs, which lack a further input so that they end once the file is read."""


def write_corpus():
    """Write the files into the working folder."""
    image, motion = samples.noise(GRID), samples.wave(GRID, 0.5)
    theirs, layers = image.to_sitk(), np.stack([image.data > 100, image.data > 50], -1).astype("u1")
    for name in _OURS:
        ka.write_image(image, name)
    ka.write_image(
        LabelMap(layers, GRID, legend=Legend((), {"Segment0_Name": "a", "Segment0_Layer": "1"})), "a.seg.nrrd"
    )
    nibabel.save(nibabel.Nifti2Image(image.data, np.eye(4)), "two.nii")
    nibabel.save(nibabel.Spm2AnalyzeImage(image.data, np.eye(4)), "analyze.hdr")
    for name in ("packed.nrrd", "packed.mha"):
        sitk.WriteImage(theirs, name, useCompression=True)
    picture = PIL.Image.fromarray(image.data[..., 0].astype("u1"))
    picture.convert("P").save("a.png"), picture.save("a.jpg")
    picture.save("a.tif", save_all=True, append_images=[picture])
    for name, text in {**_POINTS, "old.nrrd": _NRRD + "\n1 2 3 4 5 6 7 8\n"}.items():
        Path(name).write_bytes(text.encode())

    ka.write_transform(ka.invert(Registered(motion, GRID, GRID)), "t.npz")
    for name in _FIELDS:
        ka.write_field(motion, GRID, name)
    turn = sitk.Euler3DTransform((1, 2, 3), 0.1, 0, 0)
    sitk.WriteTransform(sitk.CompositeTransform([turn, sitk.AffineTransform(3)]), "t.tfm")
    sitk.WriteTransform(sitk.AffineTransform(3), "t.mat")
    sitk.WriteTransform(sitk.CompositeTransform([turn, motion.to_sitk(GRID)]), "t.h5")

    here = Path()
    fixed, moving = samples.two_scans(here, GRID, GRID)
    for name, scan in (("fixed", fixed), ("moving", moving)):
        for number, path in enumerate(scan.files):
            path.rename(here / name / f"{number}.dcm")
    compress(here / "fixed/0.dcm", pydicom.uid.JPEGLosslessSV1)
    write_enhanced(here / "enhanced.dcm", [image], "NominalPercentageOfRespiratoryPhase", [50.0])
    samples.write_rtdose(here / "dose.dcm", image, moving)
    samples.write_rtstruct(here / "contours.dcm", {"a": [samples.circle(3, 0, 0, z)[::15] for z in (0, 3)]}, moving)
    ka.export("t.npz", "reg.dcm", onto="fixed", source="moving")
    (here / "doses.csv").write_text("dose,transform,weight,inverse\ndose.dcm,t.npz,0.5,no\n")
    (here / "cohort.csv").write_text("subject,mask,group,age\ns1,none.nii,a,61.5\ns2,a.nii,b,70\n")
    (here / "settings.toml").write_text(ka.preset_config())
    (here / "model.npz").write_bytes((Path(__file__).parent / "released/model-1-default.npz").read_bytes())
    (here / "pairs.csv").write_text("name,fixed,moving,fixed_mask\na,no.nii,none.nii,\n")


def damaged(name, content, changes):
    """An archive is mostly damaged inside its packing, where no checksum notices."""
    inside = changes[0][1] > 0.2
    if name.endswith(".gz") and inside:
        return gzip.compress(damaged("", gzip.decompress(content), changes))
    if name.endswith(".npz") and inside:
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            for member in old.namelist():
                new.writestr(member, _member(member, old.read(member), changes))
        return packed.getvalue()
    for kind, place, token in changes:
        if kind == "element" and name.endswith(".dcm") and len(changes) == 1:
            return _with_element(content, place, token)
        content = _changed(content, kind, place, token)
    return content


def _member(name, content, changes):
    if name != "header.npy":
        return damaged("", content, changes) if len(changes) == 3 else content
    text = np.load(io.BytesIO(content)).tobytes()
    np.save(saved := io.BytesIO(), np.frombuffer(damaged("", text, changes) if len(changes) < 3 else text, "u1"))
    return saved.getvalue()


def _changed(content, kind, place, token):
    if kind in ("number", "line", "element"):
        pattern = rb"[^\n]*\n" if kind == "line" else rb"-?\d[\d.]*(e-?\d+)?"
        if spans := [found.span() for found in re.finditer(pattern, content)]:
            start, end = spans[int(place * len(spans))]
            return content[:start] + token * (kind != "line") + content[end:]
    at = int(place**2 * len(content))  # headers come first
    head, tail = content[:at], content[at:]
    options = {"insert": token + tail, "remove": tail[len(token) :], "repeat": tail[:20] + tail, "cut": b""}
    return head + options.get(kind, token + tail[len(token) :])


def _with_element(content, place, token):
    """A well-formed DICOM file in which one element is missing, empty or wrong."""
    made, owners = pydicom.dcmread(io.BytesIO(content)), []
    made.walk(lambda owner, element: owners.append((owner, element)))
    owner, element = owners[int(place * len(owners))]
    del owner[element.tag]
    if token in NUMBERS:
        count = max(element.VM, 1) if element.VR == "DS" else 1
        value = b"\\".join([token] * count)
        value += b" " * (len(value) % 2)
        if element.VR != "SQ" or not value:
            raw = element.tag, element.VR, len(value), value, 0, *made.original_encoding
            owner[element.tag] = pydicom.dataelem.RawDataElement(*raw)
    try:
        made.save_as(saved := io.BytesIO())
    except Exception:  # pydicom does not write every wrong value
        return content
    return saved.getvalue()
