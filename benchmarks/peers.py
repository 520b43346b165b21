"""The same jobs with established tools. As a script, `peers.py FUNCTION ARGUMENT...`, it needs no kernatomy."""

import sys


def greedy(fixed, moving, iterations):
    """A rigid start, then local correlation, and the whole motion as one field."""
    from picsl_greedy import Greedy3D

    common = f"-float -V 0 -m NCC 2x2x2 -i {fixed} {moving}"
    for step in (
        f"{common} -a -dof 6 -ia-image-centers -n 50x20x0x0 -o out/rigid.mat",
        f"{common} -it out/rigid.mat -n {iterations} -wp 0 -o out/warp.nii",
        f"-float -V 0 -wp 0 -rf {fixed} -r out/warp.nii out/rigid.mat -rc out/field.nii",
    ):
        Greedy3D().execute(step)


def read(path):
    import SimpleITK as sitk

    return sitk.ReadImage(path)


def read_series(folder):
    import SimpleITK as sitk

    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder))


def write(image, path):
    import SimpleITK as sitk

    sitk.WriteImage(image, path)


def read_field(path):
    import SimpleITK as sitk

    return sitk.DisplacementFieldTransform(sitk.ReadImage(path, sitk.sitkVectorFloat64))


def resample(image, transform, interpolator="sitkLinear"):
    import SimpleITK as sitk

    return sitk.Resample(image, transform, getattr(sitk, interpolator))


def map_points(transform, points):
    return [transform.TransformPoint(point) for point in points.tolist()]


def apply_image(field, path, output, interpolator="sitkLinear"):
    write(resample(read(path), read_field(field), interpolator), output)


def apply_points(field, path, output):
    import numpy as np

    points = np.loadtxt(path, delimiter=",", skiprows=1)
    np.savetxt(output, map_points(read_field(field), points), "%.6f", ",", header="x,y,z", comments="")


def convert(folder, output):
    write(read_series(folder), output)


def eigen_heat(mask, times, modes=100):
    """The heat kernel's diagonal from the lowest modes alone, which is far too low at short times."""
    import numpy as np
    from scipy.sparse.linalg import eigsh

    from kernatomy.shape.heat.laplacian import laplacian

    rates, vectors = eigsh(laplacian(mask, np.ones(3)).matrix.tocsc(), modes, sigma=-0.01)
    return vectors**2 @ np.exp(-np.outer(rates, times))


def alternating_mkl(grams, y, cost=1.0, gap=0.01):
    """Group-lasso updates of the weights around scikit-learn's SVM, down to the same duality gap."""
    import numpy as np
    from sklearn.svm import SVC

    weights = np.full(len(grams), 1 / len(grams))
    while True:
        machine, dual = SVC(C=cost, kernel="precomputed").fit(np.tensordot(weights, grams, 1), y), np.zeros(len(y))
        dual[machine.support_] = machine.dual_coef_[0]
        norms = grams @ dual @ dual
        if (norms.max() - weights @ norms) / 2 < gap * (np.abs(dual).sum() - weights @ norms / 2):
            return weights
        weights *= np.sqrt(norms)
        weights /= weights.sum()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
