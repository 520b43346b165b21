from typing import Any

import click

import kernatomy as ka
from kernatomy.cli import options, shape_options
from kernatomy.cli.terminal import run


@click.command()
@options.file("cohort", "COHORT.csv", "A table with the columns mask and group.")
@options.output("DIR", "Gets model.npz, results.json, predictions.csv and report.html.")
@shape_options.structures
@click.option("--groups", metavar="COLUMN", help="Keep the rows that share this value, a family say, together.")
@click.option(
    "--covariate", multiple=True, metavar="COLUMN", help="Adjust for this column of numbers or words. Repeatable."
)
@click.option("--factor", multiple=True, metavar="COLUMN", help="A covariate whose numbers are codes, as of sites.")
@click.option(
    "--covariate-mode",
    type=click.Choice(["regress", "kernel"]),
    default="regress",
    help="Regress covariates out in each fold, or add them as kernels.",
)
@click.option("--positive", metavar="GROUP", help="The group that sensitivity is about.")
@click.option(
    "--preset",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper: histograms, linear kernels, SimpleMKL, leave-one-out, and the paper's tables.",
)
@click.option(
    "--method",
    type=click.Choice(["mkl", "mkl+volume", "simplemkl", "group-lasso", "best", "concatenation", "sum", "mean"]),
    help="The method that is reported first and saved. By default, mkl.",
)
@shape_options.descriptor
@click.option("--kernel", type=click.Choice(["gaussian", "linear"]), help="By default, gaussian.")
@click.option("--cost", callback=shape_options.numbers, metavar="C,C,...", help="The values of C to choose from.")
@click.option("--folds", type=int, help="By default 5, or leave-one-out up to 40 subjects.")
@click.option("--repeats", type=int, help="How often to repeat the folds. By default 5, or 2 above 500 subjects.")
@click.option("--permutations", default=1000, help="The number of permutations for the p-values.")
@click.option("--seed", default=0, help="Random seed for the folds, permutations and intervals.")
@shape_options.heat
@shape_options.work
def command(**given: Any) -> None:
    """Test whether shape separates groups of subjects, beyond volume and at which scales, and train a model."""
    run(ka.classify, **shape_options.with_heat(**given))
