import json
from pathlib import Path

import nibabel
import numpy as np
import pytest

import kernatomy as ka

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("subjects"), ["mask,age,site"]
    with np.load(RELEASED / "model-subjects.npz") as saved:
        for index in range(4):
            affine = np.diag([*saved[f"spacing_{index}"], 1])
            nibabel.save(nibabel.Nifti1Image(saved[f"labels_{index}"], affine), folder / f"{index}.nii")
            rows.append(f"{index}.nii,{30 + 9 * index},{1 + index % 2}")
    (folder / "new.csv").write_text("\n".join(rows))
    return folder / "new.csv"


@pytest.mark.parametrize("name", ["default", "paper", "structures", "resampled", "truncated"])
def test_models_of_format_1_open_whole_and_predict_as_they_did(subjects, name):
    """Release 0.2.0 wrote these files and their scores. They must never be written again."""
    expected = json.loads((RELEASED / "model-1.json").read_text())[name]
    found = ka.predict(RELEASED / f"model-1-{name}.npz", subjects, jobs=1)
    assert found.groups == list(expected)
    np.testing.assert_allclose(found.scores.T, list(expected.values()), atol=2e-3)
