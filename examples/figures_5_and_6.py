"""Figures 5 and 6: a coronal slice of a breathing chest, registered without and with the automatic weight image."""

import numpy as np
from drawing import arrows, panels, parser, save, show

import kernatomy as ka


def coronal(image: ka.Image, like: ka.Grid, depth: float) -> ka.Image:
    """The plane at this share of the way from front to back, with the head up. A 2-D image is its own slice."""
    if like.ndim == 2:
        return image
    extent, step = abs(like.direction) @ like.extent, like.spacing.min()
    shape = np.rint(extent / step * [1, 0, 1]).astype(int) + np.array([0, 1, 0])
    plane = ka.Grid(shape, step, like.centre + extent * [-0.5, depth - 0.5, 0.5], np.diag([1, 1, -1]))
    return ka.Image(ka.resample(image, None, plane).data[:, 0], ka.Grid(shape[::2], step))


def main(arguments: list[str] | None = None) -> dict[str, float]:
    reader = parser(__doc__)
    reader.add_argument("--scans", nargs=2, metavar=("FIXED", "MOVING"), help="such as POPI's 10-P.mhd and 60-P.mhd")
    reader.add_argument("--shape", type=int, nargs="+", default=[120, 90, 94], help="of the generated chest")
    reader.add_argument("--preset", default="paper")
    reader.add_argument("--depth", type=float, default=0.6, help="of the slice, from 0 at the front to 1 at the back")
    options = reader.parse_args(arguments)

    chest = ka.Phantom(tuple(options.shape))
    fixed, moving = map(ka.read_image, options.scans) if options.scans else (chest.image(0), chest.image(0.5))
    grid, bone = fixed.grid, fixed.grid.to_world(np.argwhere(fixed.data > 250))
    (fifth, magnitudes), (sixth, views) = panels(1, 2, (4.6, 3.2)), panels(2, 2, (4, 3.2))
    show(views[0], coronal(moving, grid, options.depth), "reference (moving)")
    show(views[1], coronal(fixed, grid, options.depth), "target (fixed)")
    strains, longest = {}, 0.0
    for column, (name, weights) in enumerate({"stationary": None, "nonstationary": "auto"}.items()):
        transform = ka.register(fixed, moving, preset=options.preset, weights=weights).transform
        stretches = np.linalg.svd(transform.jacobian(bone), compute_uv=False)
        strains[name] = float(abs(stretches - 1).max(1).mean())
        print(f"{name}: mean greatest strain of bone {strains[name]:.1%}")

        field = coronal(transform.displacement(grid), grid, options.depth)
        lengths = np.linalg.norm(field.data, axis=-1)
        longest = longest or float(lengths.max())
        show(magnitudes[column], ka.Image(lengths, field.grid), name, millimetres=longest)
        show(views[2 + column], coronal(ka.resample(moving, transform, grid), grid, options.depth), name)
        arrows(views[2 + column], ka.Image(field.data[..., ::2] * [1, -1], field.grid) if grid.ndim == 3 else field)
    save(fifth, options.output, 5)
    save(sixth, options.output, 6)
    return strains


if __name__ == "__main__":
    main()
