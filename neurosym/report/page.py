"""A report as one HTML file that works offline."""

import re
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from neurosym.progress import part
from neurosym.report.charts import rendered
from neurosym.report.document import Document

_SIGNED = re.compile(r"(:-|(?<!\w)-\w)")


def _signs_kept(text: str) -> Markup:
    """A line never breaks after the sign of a denial, or within the arrow of a rule."""
    pieces = enumerate(_SIGNED.split(text))
    return Markup().join(Markup("<i>{}</i>").format(piece) if number % 2 else piece for number, piece in pieces)


def _coded(facts: pd.DataFrame) -> dict[str, object]:
    """Each name once, since names can be long."""
    codes, names = pd.factorize(facts.to_numpy().ravel())
    return {"names": names.tolist(), "facts": codes.reshape(-1, 3).tolist()}


def html(document: Document) -> str:
    def svg(name: str) -> str:
        with part(1 / len(document.charts)):
            text = rendered(document.charts[name], "svg").decode()
        return text[text.index("<svg") :]

    loader = FileSystemLoader(Path(__file__).parent)
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["signs_kept"] = _signs_kept
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("page.html").render(document=document, svg=svg, coded=_coded)
