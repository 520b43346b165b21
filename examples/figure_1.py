"""Figure 1: basis functions of the C4, product and C0 kernels, with σ4 = 2."""

from drawing import panels, parser, save

import kernatomy as ka


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__).parse_args(arguments)
    products = {f"$k_c$, $σ_0$ = {radius}": ka.WendlandC4(2) * ka.WendlandC0(radius) for radius in (16, 4, 1.5, 1)}
    kernels = {"$k_4$": ka.WendlandC4(2), **products, "$k_0$, $σ_0$ = 1": ka.WendlandC0(1)}
    points = ka.Grid((41, 41), 0.075, -1.5).points()
    figure, axes = panels(2, 3, (3, 2.6), projection="3d")
    for panel, (title, kernel) in zip(axes, kernels.items(), strict=True):
        values = kernel(points.reshape(-1, 2), [[0, 0]]).reshape(41, 41)
        panel.plot_surface(points[..., 0], points[..., 1], values, cmap="viridis")
        panel.set(title=title, zlim=(0, 1))
    save(figure, options.output, 1)


if __name__ == "__main__":
    main()
