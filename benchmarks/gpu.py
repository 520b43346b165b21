"""Check the GPU against the CPU on a full-size phantom, and time both: `python -m benchmarks.gpu`."""

import sys
import time

import numpy as np

import kernatomy as ka

AGREEMENT_MM = 0.05


def main() -> None:
    phantom = ka.Phantom((482, 360, 141))
    fixed, moving, marks = phantom.image(0), phantom.image(0.5), phantom.landmarks(count=2000)
    means = []
    for device in ("cuda", "cpu"):
        for _ in range(3):  # the first run compiles
            started = time.perf_counter()
            result = ka.register(fixed, moving, device=device)
            seconds = time.perf_counter() - started
        errors = np.linalg.norm(result.transform(marks.fixed) - marks.moving, axis=1)
        means.append([errors[np.array(marks.groups) == group].mean() for group in dict.fromkeys(marks.groups)])
        print(f"{device}: {seconds:.2f} s, mean errors {np.round(means[-1], 3)} mm, {result.regions.count} regions")
    cpu, cuda = (result.transform.displacement(fixed.grid, device).data for device in ("cpu", "cuda"))
    if (share := np.mean(abs(cpu - cuda) > 1e-3)) > 1e-6:  # round-off can move a voxel across a tear
        sys.exit(f"one transform's fields differ between the devices in {share:.4%} of their entries")
    if (difference := np.abs(np.subtract(*means)).max()) > AGREEMENT_MM:
        sys.exit(f"the mean errors differ by {difference:.3f} mm, which is more than {AGREEMENT_MM}")


if __name__ == "__main__":
    try:
        main()
    except ka.InputError as error:
        sys.exit(str(error))
