"""A report as one HTML file that works offline."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from neurosym.progress import part
from neurosym.report.charts import rendered
from neurosym.report.document import Document


def html(document: Document) -> str:
    def svg(name: str) -> str:
        with part(1 / len(document.charts)):
            text = rendered(document.charts[name], "svg").decode()
        return text[text.index("<svg") :]

    loader = FileSystemLoader(Path(__file__).parent)
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return templates.get_template("page.html").render(document=document, svg=svg)
