"""Figure 4: project the disc's true motion onto the span of the C4 and of the product kernel (equation 27)."""

import numpy as np
from disc import Disc
from drawing import panels, parser, save

import kernatomy as ka


def main(arguments: list[str] | None = None) -> dict[str, np.ndarray]:
    reader = parser(__doc__)
    reader.add_argument("--pixels", type=int, default=60, help="the paper's 120 takes 4 GB, and a minute a radius")
    reader.add_argument("--radii", type=float, nargs="+", default=[2, 4, 8, 16, 30])
    options = reader.parse_args(arguments)

    disc = Disc(options.pixels, width=36)
    centres = disc.grid.points()
    between = disc.grid.to_world(np.random.default_rng(0).uniform(0, options.pixels - 1, (4000, 2)))
    truth = ka.Image(disc.move(centres) - centres, disc.grid)
    families = {"C4(σ)": ka.WendlandC4, "C4(30) · C0(σ)": lambda radius: ka.WendlandC4(30) * ka.WendlandC0(radius)}

    figure, axes = panels(1, 2, (4.5, 3.2), xscale="log", yscale="log", xlabel="σ in mm", ylabel="mean error in mm")
    errors = {}
    for name, family in families.items():
        rows = []
        for radius in options.radii:
            found = ka.project(truth, family(radius))
            off = np.linalg.norm(between + found(between) - disc.move(between), axis=1)
            rows.append((found.residual, off.mean()))
            print(f"{name:<15} σ = {radius:<4g} at the centres {found.residual:.1e} mm, between {off.mean():.3f} mm")
        errors[name] = np.array(rows)
        for panel, column, title in zip(axes, errors[name].T, ("at the centres", "between the centres"), strict=True):
            panel.plot(options.radii, column, "o-", label=name)
            panel.set(title=title, xticks=options.radii, xticklabels=[f"{radius:g}" for radius in options.radii])
            panel.set_xticks([], minor=True)
    axes[0].legend()
    save(figure, options.output, 4)
    return errors


if __name__ == "__main__":
    main()
