import os
import subprocess
import sys

import numpy as np

import kernatomy as ka


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    ka.write_image(ka.Image(np.zeros((4, 4), np.uint8), ka.Grid((4, 4))), tmp_path / "a.nii")
    words, narrow = (
        [sys.executable, "-m", "kernatomy", "convert", "a.nii", "-o", "Zoë.nii"],
        {"PYTHONIOENCODING": "ascii"},
    )
    done = subprocess.run(words, cwd=tmp_path, env=os.environ | narrow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "wrote Zo\\xeb.nii: 4 x 4 voxels of uint8\n")
