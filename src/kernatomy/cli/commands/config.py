import click


@click.command()
@click.argument("preset", default="default", help="default, fast, smooth or paper.")
def command(preset: str) -> None:
    """Print a preset as TOML, to edit and pass to `register --config`."""
    from kernatomy.io.config import preset_config

    print(preset_config(preset), end="")
