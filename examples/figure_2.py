"""Figure 2: random admissible motions on a line, under a weight image that is low in the middle."""

import numpy as np
from drawing import panels, parser, save

import kernatomy as ka


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__).parse_args(arguments)
    grid = ka.Grid((401,), 0.05, -10)
    x = grid.points()[:, 0]
    weights = ka.Image(10.5 - 10 * np.exp(-((abs(x) / 4) ** 8)), grid)
    figure, (upper, lower) = panels(2, 1, (7, 2.2))
    for sample in ka.sample_motions(ka.Nonstationary(ka.WendlandC4(3), weights, nodes=9), grid, count=5):
        upper.plot(x, sample.data[:, 0])
    upper.set(ylabel="f(x)")
    lower.plot(x, weights.data, "k")
    lower.set(xlabel="x", ylabel="σ(x)")
    save(figure, options.output, 2)


if __name__ == "__main__":
    main()
