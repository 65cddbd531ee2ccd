"""`complete`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.errors import count, listed
from neurosym.report.terminal import say, show_frame, show_notes

ROWS_SHOWN = 10  # of a list that goes to a file


@shared.with_groups
def complete(
    model: Annotated[Path, Argument(metavar="MODEL_DIR", help="A folder that `train` wrote.", show_default=False)],
    relation: Annotated[
        list[str] | None, Option(metavar="R", help="List facts of this relation. Repeatable. Default: all.")
    ] = None,
    top: Annotated[int, Option(metavar="K", help="How many facts to list, over all of these relations.")] = 100,
    rules: Annotated[
        list[str] | None, Option(metavar="R", help="Leave out the facts that these rules deny or forbid. Repeatable.")
    ] = None,
    types: shared.Types = None,
    names: Annotated[Path | None, Option(metavar="FILE", help="Rows of an id and its readable name.")] = None,
    keep_test: Annotated[bool, Option("--keep-test", help="Count the test facts as new, to check the list.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the list to this .tsv, .csv, .xlsx or .parquet file.")
    ] = None,
    overwrite: shared.Overwrite = False,
    device: shared.DeviceChoice = "auto",
    *,
    reasoning: shared.CappingOptions,
) -> None:
    """List a trained model's best new facts over the whole graph."""
    found = neurosym.complete(
        model,
        relation or (),
        top=top,
        rules=rules or (),
        types=types,
        names=names,
        keep_test=keep_test,
        reasoning=reasoning,
        device=device,
        out=out,
        overwrite=overwrite,
    )
    facts = found.facts.head(ROWS_SHOWN) if out else found.facts
    readable = {column: facts.get(f"{column}_name", facts[column]) for column in ("subject", "relation", "object")}
    shown = facts[[*readable, "score", "probability", "verdict"]].assign(**readable)
    if len(shown):
        show_frame(shown.drop(columns="verdict") if (found.facts["verdict"] == "unknown").all() else shown)
        say()
    show_notes(found.notes)
    if ((found.facts["verdict"] == "true") & (found.facts["probability"] < 1)).any():
        say("A fact with the verdict `true` follows from the rules. Its probability is the model's alone.", "dim")
    say(_left_out(found.left_out))
    if len(found.facts) < top:
        say("No other candidate is left.")
    if out:
        say(f"Wrote {count(len(found.facts), 'new fact')} to {out}.", "bold")
    elif (found.facts["reason"] != "").any():
        say("With --out FILE, each row also has its reason.")


def _left_out(totals: dict[str, int]) -> str:
    kinds = {
        "wrong type": ("candidate", "of the wrong type"),
        "denied": ("high-scoring candidate", "that the rules deny"),
        "forbidden": ("high-scoring candidate", "that a constraint forbids"),
    }
    others = [f"{count(totals[kind], noun)} {why}" for kind, (noun, why) in kinds.items() if totals[kind]]
    return f"Left out: {listed([count(totals['known'], 'known fact'), *others])}."
