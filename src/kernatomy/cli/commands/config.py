from typing import Annotated

import typer


def command(
    preset: Annotated[str, typer.Argument(metavar="PRESET", help="default, fast, smooth or paper.")] = "default",
) -> None:
    """Print a preset as TOML, to edit and pass to `register --config`."""
    from kernatomy.io.config import preset_config

    print(preset_config(preset), end="")
