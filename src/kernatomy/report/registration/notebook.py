"""How a registration shows itself in a notebook."""

from html import escape

from kernatomy.compute.threads import use_threads
from kernatomy.registration.result import Registration
from kernatomy.report.registration.sections import Section, most_changed
from kernatomy.report.registration.volumes import Volumes


def notebook_view(result: Registration) -> str:
    """One slice of the fixed image, beside the moving image before and after."""
    with use_threads(None):
        volumes = Volumes.of(result)
        section = Section.through(volumes, most_changed(volumes), axis=1)
        pictures = {name: section.grey(name.lower()) for name in ("Fixed", "Moving", "Warped")}
    size = f"width:300px;aspect-ratio:{section.aspect:.3f}"
    cells = "".join(
        f'<td style="text-align:center"><img src="{uri}" alt="{name}" style="{size}"><br>{name}</td>'
        for name, uri in pictures.items()
    )
    return f"<p><code>{escape(repr(result))}</code></p><table><tr>{cells}</tr></table>"
