"""`train`, `predict` and `vectors`."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

from typer import Argument, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.errors import count
from neurosym.report.choices import choice_lines
from neurosym.report.terminal import say, show_frame, show_notes
from neurosym.settings import VectorsOf


@shared.with_groups
def train(
    data: shared.Data,
    out: Annotated[Path, Option(metavar="DIR", help="The model folder.", show_default=False)],
    model: Annotated[str | None, Option(metavar="M", help="A model's name. Default: complex.")] = None,
    rules: Annotated[
        list[str] | None,
        Option(
            metavar="R",
            help="Rules for `hybrid`, `NAME+rules` and --split derived. Repeatable. Default: the data's own.",
        ),
    ] = None,
    types: shared.Types = None,
    whole: Annotated[bool, Option("--whole", help="After the test, train the final model on every fact.")] = False,
    start: Annotated[
        Path | None,
        Option("--from", metavar="MODEL_DIR", help="Update this model, which is faster than training anew."),
    ] = None,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    *,
    test_facts: shared.TestFacts,
    split: shared.SplitOptions,
    reasoning: shared.LogicOptions,
    training: shared.TrainingOptions,
) -> None:
    """Train a model and save it. The same command resumes training that was interrupted."""
    from neurosym.evaluation.sampling import sample_sentences

    record = neurosym.train(
        data,
        model,
        rules=rules or (),
        types=types,
        whole=whole,
        start=start,
        split=split,
        test_facts=test_facts,
        seed=seed,
        reasoning=reasoning,
        training=training,
        out=out,
        overwrite=overwrite,
    ).record
    notes = [*record["notes"], *record.get("test_notes", [])]
    show_notes([*record["data"]["notes"], *(f"{record['model']} {note}" for note in notes)])
    say("\n".join([record["model"], *choice_lines(record["choices"])]))
    metrics = (f"{_titled(name)} {value:.4f}" for name, value in record["test"].items() if "_" not in name)
    say(f"Test: {', '.join(metrics)}", "bold")
    if sample := record["test_sample"]:
        say(sample_sentences(sample, [record["model"]]))
    if taught := record["test"].get("taught_facts"):
        facts = count(record["data"]["sizes"]["test"], "test fact")
        say(f"It was taught {taught:,.0f} of the {facts}, because the rules decide them from train.")
    if whole:
        facts = count(sum(record["data"]["sizes"].values()), "fact")
        say(
            "These figures are of the model that was trained on the split. "
            f"The saved model was then trained in the same way on all {facts}."
        )
    say(f"Model: {out}")


def _titled(metric: str) -> str:
    return metric.upper() if metric in ("mrr", "ap") else metric.replace("hits", "Hits")


@shared.with_groups
def predict(
    model: Annotated[Path, Argument(metavar="MODEL_DIR", help="A folder that `train` wrote.", show_default=False)],
    relation: Annotated[str, Option(metavar="R", help="The relation of the query.", show_default=False)],
    subject: Annotated[str | None, Option(metavar="S", help="List objects for this subject.")] = None,
    object_: Annotated[str | None, Option("--object", metavar="O", help="List subjects for this object.")] = None,
    top: Annotated[int, Option(metavar="K", help="How many candidates to list.")] = 10,
    new: Annotated[bool, Option("--new", help="Leave out the facts that the data already has.")] = False,
    data: Annotated[
        str | None,
        Option("--data", metavar="DATA", help="Predict on this other graph. Only for `paths` and `mined-rules`."),
    ] = None,
    columns: shared.Columns = None,
    rules: Annotated[
        list[str] | None, Option(metavar="R", help="Say whether these rules prove or deny each candidate. Repeatable.")
    ] = None,
    types: shared.Types = None,
    device: shared.DeviceChoice = "auto",
    *,
    reasoning: shared.LogicOptions,
) -> None:
    """List a trained model's best candidates for one query."""
    frame = neurosym.predict(
        neurosym.load_model(model, device),
        relation,
        subject=subject,
        object=object_,
        top=top,
        new=new,
        data=data and shared.opened(data, columns),
        rules=rules or (),
        types=types,
        reasoning=reasoning,
    )
    show_notes(frame.attrs["notes"])
    show_frame(frame.drop(columns="why", errors="ignore"))
    if "verdict" in frame:
        say(f"The verdicts are deduced from {reasoning.sees}.", "dim")
    if "probability" in frame:
        say(frame.attrs["probability"], "dim")
    for row in frame[frame["why"] != ""].itertuples() if "why" in frame else ():
        say(f"\n{row.rank}. {row.relation}({row.subject}, {row.object})", "bold")
        say(indent(str(row.why), "   "))


def vectors(
    model: Annotated[Path, Argument(metavar="MODEL_DIR", help="A folder that `train` wrote.", show_default=False)],
    out: Annotated[Path, Option(metavar="FILE", help="A .tsv, .csv, .xlsx or .parquet file.", show_default=False)],
    of: Annotated[VectorsOf, Option(help="Whose vectors to write.")] = "entities",
    label: Annotated[
        list[str] | None, Option(metavar="ID", help="Write only the vector of this id. Repeatable.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write an embedding's vectors as a table, with a row for each id."""
    rows, numbers = neurosym.vectors(model, of, label or (), out=out, overwrite=overwrite).matrix.shape
    say(f"Wrote {count(rows, 'vector')} of {count(numbers, 'number')} to {out}.")
