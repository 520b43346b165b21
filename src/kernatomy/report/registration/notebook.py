"""How a registration shows itself in a notebook."""

from html import escape

from kernatomy.compute.threads import use_threads
from kernatomy.registration.result import Registration
from kernatomy.report.registration.planes import planes


def notebook_view(result: Registration) -> str:
    """One slice of the fixed image, beside the moving image before and after."""
    with use_threads(None):
        views = planes(result)
    plane = views[len(views) // 2]
    section = plane.slices[plane.first_shown]
    pictures = {"Fixed": section.fixed, "Moving": section.before, "Warped": section.after}
    cells = "".join(
        f'<td style="text-align:center"><img src="{uri}" alt="{name}"><br>{name}</td>' for name, uri in pictures.items()
    )
    return f"<p><code>{escape(repr(result))}</code></p><table><tr>{cells}</tr></table>"
