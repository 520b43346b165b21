import click

import kernatomy as ka


@click.command()
@click.argument("preset", default="default", help="default, fast, smooth, rigid, affine or paper.")
def command(preset: str) -> None:
    """Print a preset as TOML, to edit and pass to `register --config`."""
    print(ka.preset_config(preset), end="")
