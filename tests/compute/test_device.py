"""The GPU path without a GPU.

A stand-in for CuPy, as strict as it is about mixing with host arrays, carries a whole registration. The launches that
it records are then run again by the CUDA driver, in numba's simulator.
"""

import copy
import importlib
import operator
import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import kernatomy as ka
from kernatomy.cli.app import main
from kernatomy.compute import gpu
from kernatomy.compute.launch import Loop


def unwrap(value, strict=True):
    if isinstance(value, tuple | list):
        return type(value)(unwrap(item, strict) for item in value)
    if strict and isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("a host array was mixed with device arrays")
    return value.held if isinstance(value, Far) else value


def wrap(value):
    if isinstance(value, tuple | list):
        return type(value)(map(wrap, value))
    return Far(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def remote(function, strict=True):
    def call(*arguments, **keywords):
        return wrap(function(*unwrap(arguments, strict), **{k: unwrap(v, strict) for k, v in keywords.items()}))

    return call


class Far:
    __cuda_array_interface__ = None

    def __init__(self, held):
        self.held = held

    def __array__(self, *_, **__):
        raise TypeError("a device array was taken to the host unasked")

    def __array_ufunc__(self, ufunc, method, *arguments, **keywords):
        return remote(getattr(ufunc, method))(*arguments, **keywords)

    def __array_function__(self, function, types, arguments, keywords):
        return remote(function)(*arguments, **keywords)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        found = getattr(self.held, name)
        return remote(found) if callable(found) else wrap(found)

    def __getitem__(self, index):
        return wrap(self.held[unwrap(index, False)])

    def __setitem__(self, index, value):
        self.held[unwrap(index, False)] = unwrap(value)

    def __iter__(self):
        return map(wrap, self.held)

    def get(self):
        return self.held.copy()


for name in "add sub mul truediv floordiv mod pow matmul and or xor".split():  # noqa: SIM905
    forward = getattr(operator, f"__{name}__")
    setattr(Far, f"__{name}__", remote(forward))
    setattr(Far, f"__i{name}__", remote(getattr(operator, f"__i{name}__")))
    setattr(Far, f"__r{name}__", remote(lambda a, b, forward=forward: forward(b, a)))
for name in "lt le gt ge eq ne neg abs invert".split():  # noqa: SIM905
    setattr(Far, f"__{name}__", remote(getattr(operator, name)))
for convert in (int, float, bool, len):
    setattr(Far, f"__{convert.__name__}__", remote(convert))


class Library(ModuleType):
    def __init__(self, real):
        super().__init__(real.__name__)
        self.real = real

    def __getattr__(self, name):
        found = getattr(self.real, name)
        if isinstance(found, np.ufunc):
            return found  # it hands device arrays to `Far` by itself
        if isinstance(found, ModuleType):
            return Library(found)
        return remote(found, strict=name != "asarray") if callable(found) else found


def loop_of(body):
    return getattr(importlib.import_module(body.__module__), body.__name__)


@pytest.fixture
def launches(monkeypatch):
    """The last launch of each loop, with its arguments as they were before it."""
    seen = {}

    def launch(body, shape, arguments):
        seen[body.__module__, body.__name__] = shape, copy.deepcopy(unwrap(arguments))
        loop_of(body)(shape, *unwrap(arguments))

    monkeypatch.setitem(sys.modules, "cupy", Library(np))
    monkeypatch.setattr(gpu, "launch", launch)
    return seen


PHANTOM = ka.Phantom((96, 76))
CASES = {
    "sliding": {},
    "regions": {"regions": PHANTOM.regions(), "fixed_mask": PHANTOM.regions(), "sparsity": 0},
    "kernel": {"kernel": ka.RegionKernel(ka.WendlandC2(50), PHANTOM.regions(), 0.2), "sparsity": 0},
    "mind": {"loss": "mind", "preset": "fast"},
    "smooth": {"preset": "smooth"},
    "rigid": {"preset": "rigid", "loss": "mi"},
    "guides": {
        "guide_landmarks": PHANTOM.landmarks(count=3),
        "guide_labels": (PHANTOM.labels(), PHANTOM.labels(0.5)),
        "keep_rigid": ka.Image(np.ones((3, 3)), ka.Grid((3, 3), 5)),
        "regions": PHANTOM.regions(),
    },
    "weights": {"weights": "auto", "preset": "fast"},
    "paper": {
        "preset": "paper",
        "levels": [{"kernel": "WendlandC4(60)", "centres": 16, "iterations": 20, "samples": 900}],
    },
}


@pytest.mark.parametrize("case", CASES)
def test_a_registration_stays_on_the_device_and_agrees_with_the_cpu(launches, case):
    images, points = (PHANTOM.image(0), PHANTOM.image(0.5)), PHANTOM.landmarks().fixed
    cpu, cuda = (ka.register(*images, device=device, **CASES[case]) for device in ("cpu", "cuda"))
    assert ("kernatomy.compute.loops.matching", "gather_force") in launches
    assert np.linalg.norm(cuda.transform(points) - cpu.transform(points), axis=1).mean() < 0.1
    assert ka.assess(cuda).verdict == ka.assess(cpu).verdict


def test_a_registration_continues_on_the_device(launches):
    first = ka.register(PHANTOM.image(0), PHANTOM.image(0.5), device="cuda")
    second = ka.register(PHANTOM.image(0), PHANTOM.image(0.4), device="cuda", initial=first)
    marks = PHANTOM.landmarks(0.4)
    assert np.linalg.norm(second.transform(marks.fixed) - marks.moving, axis=1).mean() < 1


def test_the_command_works_out_the_field_on_the_device(launches, tmp_path):
    for name, phase in ("fixed.nii", 0), ("moving.nii", 0.5):
        ka.write_image(PHANTOM.image(phase), tmp_path / name)
    scans = [str(tmp_path / "fixed.nii"), str(tmp_path / "moving.nii")]
    assert main(["register", *scans, "-o", str(tmp_path), "--device", "cuda", "--write", "field,inverse"]) == 0
    assert launches["kernatomy.compute.loops.warping", "add_field"][0] == (1, 1, PHANTOM.grid.size)
    transform = ka.read_transform(tmp_path / "transform.npz")
    written = ka.read_field(tmp_path / "field.nii").data
    np.testing.assert_allclose(written, transform.displacement(PHANTOM.grid).data, atol=1e-4)
    with pytest.raises(ka.InputError, match="cpu only"):
        ka.invert(transform).displacement(PHANTOM.grid, "cuda")


SIMULATE = """
import importlib, pickle, sys
from pathlib import Path
from kernatomy.compute import gpu
launches = pickle.loads(Path(sys.argv[1]).read_bytes())
for (module, name), (shape, arguments) in launches.items():
    gpu.launch(getattr(importlib.import_module(module), name).body, shape, arguments)
Path(sys.argv[1]).write_bytes(pickle.dumps(launches))
"""


def arrays(value):
    if isinstance(value, tuple):
        return [array for item in value for array in arrays(item)]
    return [value] if isinstance(value, np.ndarray) else []


def test_each_loop_gives_the_cpus_result_in_the_cuda_simulator(launches, tmp_path):
    phantom = ka.Phantom((48, 36, 38))
    ka.register(phantom.image(0), phantom.image(0.5), device="cuda", preset="fast")
    # A simulated thread is a Python thread, so only a corner of each box is run.
    few = {key: (tuple(np.minimum(s, (6, 6, 200 if s[1] == 1 else 6)).tolist()), a) for key, (s, a) in launches.items()}
    file = Path(tmp_path, "launches")
    file.write_bytes(pickle.dumps(few))
    subprocess.run([sys.executable, "-c", SIMULATE, file], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True)
    assert len(few) >= 10
    for (module, name), (shape, simulated) in pickle.loads(file.read_bytes()).items():
        loop, arguments = getattr(importlib.import_module(module), name), few[module, name][1]
        assert isinstance(loop, Loop)
        loop(shape, *arguments)
        for ours, theirs in zip(arrays(arguments), arrays(simulated), strict=True):
            np.testing.assert_allclose(theirs, ours, rtol=1e-3, atol=1e-3, err_msg=name)


def test_without_a_gpu_the_command_says_so_in_one_line(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "cupy", None)
    ka.write_image(PHANTOM.image(), scan := tmp_path / "a.nii")
    assert main(["register", str(scan), str(scan), "-o", str(tmp_path / "out"), "--device", "cuda"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "NVIDIA GPU" in line
