"""Figure 3: register the rotating disc with the paper's kernel and optimiser, or with a preset."""

from disc import Disc
from drawing import arrows, panels, parser, save, show

import kernatomy as ka

# σ4, σ0, η and the control points' spacing, from the paper.
LEVELS = [(100, 12, 1e-9, 2.0), (50, 8, 1e-8, 1.3), (25, 4, 1e-7, 0.6), (10, 2, 1e-7, 0.3)]
# Iterations and step, which it does not give. The signed angle's jump dwarfs all other gradients, and so needs more.
SEARCH = [(2000, 0.1), (1000, 0.02), (300, 0.02), (100, 0.02)]
SIGNED_SEARCH = [(10000, 2.0), (2000, 0.13), (500, 0.06), (100, 0.03)]


def paper_levels(disc: Disc, effort: float) -> list[dict[str, object]]:
    unit = (1000 / (2 if disc.signed else 1)) ** 2  # here η is for images that span 1000
    search = SIGNED_SEARCH if disc.signed else SEARCH
    return [
        {
            "kernel": f"WendlandC4({smooth}) * WendlandC0({sharp})",
            "l1": l1 * unit,
            "centres": max(centres, disc.width / disc.pixels),
            "iterations": round(effort * iterations),
            "step": step,
        }
        for (smooth, sharp, l1, centres), (iterations, step) in zip(LEVELS, search, strict=True)
    ]


def main(arguments: list[str] | None = None) -> float:
    reader = parser(__doc__)
    reader.add_argument("--pixels", type=int, default=240)
    reader.add_argument("--preset", default="paper")
    reader.add_argument("--effort", type=float, default=1, help="a factor on the paper's solver's iterations")
    reader.add_argument("--textured", action="store_true", help="add texture, so that radial motion shows")
    reader.add_argument("--signed", action="store_true", help="take the angle from −π to π, with its jump")
    options = reader.parse_args(arguments)

    disc = Disc(options.pixels, textured=options.textured, signed=options.signed)
    fixed, moving = disc.images()
    changes = {"levels": paper_levels(disc, options.effort)} if options.preset == "paper" else {}
    transform = ka.register(fixed, moving, preset=options.preset, **changes).transform
    errors, seen = disc.errors(transform), disc.grid.contains(disc.move(disc.grid.points()))
    print(f"Mean error: {errors.mean():.2f} mm; {errors[seen].mean():.2f} mm on the pixels that stay in view")

    figure, axes = panels(1, 4, (3, 2.8))
    show(axes[0], moving, "reference (moving)")
    show(axes[1], fixed, "target (fixed)")
    show(axes[2], ka.resample(moving, transform, fixed.grid), "warped reference")
    arrows(axes[2], transform.displacement(fixed.grid))
    show(axes[3], ka.Image(errors, fixed.grid), "error", millimetres=5)
    save(figure, options.output, 3)
    return float(errors.mean())


if __name__ == "__main__":
    main()
