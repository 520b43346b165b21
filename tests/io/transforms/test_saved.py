import json
from pathlib import Path

import numpy as np
import pytest

import kernatomy as ka

PHANTOM = ka.Phantom((60, 48))
RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize(
    "options",
    [
        {"regions": PHANTOM.regions()},
        {"preset": "smooth"},
        {"kernel": ka.RegionKernel(ka.WendlandC4(90) * ka.WendlandC0(60), PHANTOM.regions(), 0.2), "sparsity": 0},
    ],
)
def test_a_saved_transform_maps_points_as_before_and_saves_to_the_same_bytes(options, tmp_path):
    transform, points = ka.register(PHANTOM.image(0), PHANTOM.image(0.5), **options).transform, PHANTOM.grid.points()
    ka.write_transform(transform, first := tmp_path / "a.npz")
    opened = ka.read_transform(first)
    np.testing.assert_allclose(opened(points), transform(points), atol=1e-5)
    assert opened.fixed.matches(PHANTOM.grid)
    ka.write_transform(opened, second := tmp_path / "b.npz")
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("name", ["sliding", "composed", "weighted"])
def test_files_of_format_1_open_whole(name):
    """These files must never be written again. The points beside them are what they mapped when they were saved."""
    expected = json.loads((RELEASED / "transform-1.json").read_text())
    found = ka.read_transform(RELEASED / f"transform-1-{name}.npz")(expected["points"])
    np.testing.assert_allclose(found, expected[name], atol=1e-3)


def rewritten(path, change):
    with np.load(RELEASED / "transform-1-sliding.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path


def shorten_regions(header, arrays):
    name = header["transform"]["transform"]["regions"]["labels"]["array"]
    arrays[name] = arrays[name][:3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(version=99), "version 99"),
        (lambda header, arrays: header.update(format="kernatomy-model"), "not a kernatomy transform"),
        (lambda header, arrays: header["transform"].update(type="Popen"), "damaged"),
        (lambda header, arrays: arrays.pop("array_1"), "damaged"),
        (lambda header, arrays: arrays.update(array_1=np.array([print], object)), "damaged"),
        (shorten_regions, "damaged"),
    ],
)
def test_a_strange_file_is_refused_by_name(change, message, tmp_path):
    with pytest.raises(ka.InputError, match=f"strange.npz.*{message}"):
        ka.read_transform(rewritten(tmp_path / "strange.npz", change))
