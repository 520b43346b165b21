"""Self-contained HTML pages. Templates extend `base.html`, and everything that they are given is escaped."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import kernatomy
from kernatomy.io.files.atomic import atomic_path
from kernatomy.report.compiled import template_cache

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")  # Okabe and Ito's, for all eyes


def data_uri(content: bytes, media_type: str = "image/png") -> str:
    """What the `src` of an `<img>` needs to hold the picture itself."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def embed_figure(figure: "Figure", dpi: int = 130) -> str:
    """A Matplotlib figure as a PNG data URI."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, metadata={"Software": None})
    return data_uri(buffer.getvalue())


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill a file of `report/templates` and write it."""
    environment = Environment(
        loader=PackageLoader("kernatomy.report"),
        bytecode_cache=template_cache(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(version=kernatomy.__version__, **values)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")  # a file name need not be Unicode
