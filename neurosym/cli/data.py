"""`data list`, `info`, `split` and `generate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import neurosym
from neurosym.cli import options as shared
from neurosym.errors import count
from neurosym.report.terminal import say, show_frame, show_notes

app = Typer(no_args_is_help=True, help="List, inspect, split and generate data sets.")


@app.command("list")
def list_() -> None:
    """List the built-in data sets."""
    show_frame(neurosym.list_data())


@app.command()
@shared.with_groups
def info(data: shared.Data, seed: shared.Seed = 0, *, split: shared.SplitOptions) -> None:
    """Count a data set's facts, and show what is amiss in it."""
    found = neurosym.data_info(data, split=split, seed=seed)
    entities = f"{count(found.entities, 'entity', 'entities')} in {count(found.groups, 'group')}"
    say(f"{found.name}: {entities}, {count(len(found.relations), 'relation')}", "bold")
    if found.rules:
        say(f"Its own rules: {', '.join(found.rules)}")
    for frame in (found.parts, found.relations):
        say()
        show_frame(frame)
    say()
    if found.leakage is not None:
        leaked = count(int(found.leakage["test facts"].sum()), "test fact")
        say(f"Inverse leakage: {leaked} can be predicted by reversing a fact of train.", "bold")
        if len(found.leakage):
            show_frame(found.leakage)
        say()
    show_notes(found.notes or ["No fact is repeated, contradicted, or in two parts of the split."])


@app.command("split")
@shared.with_groups
def split_(
    data: shared.Data,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.", show_default=False)],
    rules: shared.Rules = None,
    types: shared.Types = None,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    *,
    split: shared.SplitOptions,
    reasoning: shared.LogicOptions,
) -> None:
    """Write the split that `compare` makes, and the facts that another tool must score for its scorecard."""
    written = neurosym.split_data(
        data, rules or (), types=types, split=split, seed=seed, reasoning=reasoning, out=out, overwrite=overwrite
    )
    show_notes(written.notes)
    for name, facts in written.files.items():
        say(f"Wrote {count(len(facts), 'fact')} to {out / name}.")
    if written.detected:
        say(f"Wrote the rules that were found to {out / 'detected.lp'}.")
    say("To test a model trained on this split, give `compare` the same data and options, and --scores NAME=FILE.")


@app.command()
def generate(
    name: Annotated[str, Argument(metavar="NAME", help="A generated data set of `data list`.", show_default=False)],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.", show_default=False)],
    families: Annotated[int | None, Option(help="How many families. Default: 5.")] = None,
    generations: Annotated[int | None, Option(help="Generations in a family. Default: 3.")] = None,
    children: Annotated[int | None, Option(help="Children of a couple. Default: 3.")] = None,
    entities: Annotated[int | None, Option(help="Entities of a properties data set. Default: 50.")] = None,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write generated families, or relations with given properties."""
    sizes = {"families": families, "generations": generations, "children": children}
    given = {option: size for option, size in sizes.items() if size is not None}
    shape = neurosym.FamilyShape(**given) if given else None
    dataset = neurosym.generate_data(name, out, shape=shape, entities=entities, seed=seed, overwrite=overwrite)
    say(f"Wrote {count(len(dataset.facts), 'fact')} about {len(dataset.vocabulary.entities):,} entities to {out}.")
