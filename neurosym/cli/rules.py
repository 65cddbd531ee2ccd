"""`rules add`, `list`, `show`, `remove`, `check`, `detect` and `mine`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import neurosym
from neurosym.cli import options as shared
from neurosym.errors import count, some
from neurosym.report.document import Cell, Table
from neurosym.report.terminal import print_table, say, show_findings, show_frame, show_notes
from neurosym.settings import Reasoning

MOST_RULES_SHOWN = 300
MOST_WITH_ABSENT = 120  # rows; a longer table leaves out the absent patterns
MOST_ENTITIES_SHOWN = 3
MOST_MINED_SHOWN = 30

app = Typer(
    no_args_is_help=True, help="Check rule files, find patterns and rules, and keep rules in the project's library."
)

Whole = Annotated[bool, Option("--whole", help="Use every fact, not only those of train.")]
Name = Annotated[str, Argument(metavar="NAME", help="A name from `rules list`.", show_default=False)]


@app.command()
def add(
    file: Annotated[Path, Argument(metavar="FILE", help="A clingo, AnyBURL, AMIE or OWL file.", show_default=False)],
    name: Annotated[str | None, Option(help="The name to keep it under. Default: the file's name.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Check a rule file and keep a copy under a name."""
    added = neurosym.add_rules(file, name, overwrite=overwrite)
    say(f"Added {added.path}. Use it with --rules {added.name}")


@app.command("list")
def list_() -> None:
    """List the shipped and the added rule files."""
    rows = [[Cell(file.name), Cell(file.kind), Cell(file.shown_path)] for file in neurosym.list_rules()]
    print_table(Table("", ["name", "kind", "file"], rows))


@app.command()
def show(name: Name) -> None:
    """Print a named rule file."""
    print(neurosym.show_rules(name), end="")


@app.command()
def remove(name: Name) -> None:
    """Remove a rule file from the library."""
    neurosym.remove_rules(name)
    say(f"Removed {name}.")


@app.command()
@shared.with_groups
def check(
    rules: Annotated[str, Argument(metavar="R", help="A rule file, or a name from `rules list`.", show_default=False)],
    data: Annotated[str | None, Argument(metavar="[DATA]", help="Facts to measure each rule against.")] = None,
    columns: shared.Columns = None,
    types: shared.Types = None,
    seed: shared.Seed = 0,
    *,
    split: shared.SplitOptions,
    reasoning: shared.LogicOptions,
) -> None:
    """Find mistakes in a rule file and, with data, measure each rule."""
    result = neurosym.check_rules(
        rules, data and shared.opened(data, columns), types=types, split=split, seed=seed, reasoning=reasoning
    )
    show_notes(result.notes)
    say(f"{rules}: {count(result.rules, 'rule')} in use, with no syntax error and no unbound variable.")
    if result.table is not None and len(result.table):
        table = result.table
        places = table["file"].map(lambda file: Path(file).name) + ":" + table["line"].astype(str)
        shown = table.drop(columns=["file", "line", "fires"]).head(MOST_RULES_SHOWN)
        shown.insert(0, "where", places)
        say()
        show_frame(shown)
        if len(table) > len(shown):
            say(f"… and {len(table) - len(shown):,} more. neurosym.check_rules returns the whole table.")
        if len(idle := table.index[~table["fires"].fillna(True)]):
            say(f"\n{count(len(idle), 'rule never fires', 'rules never fire')}:", "bold yellow")
            for row in idle[:MOST_RULES_SHOWN]:
                say(f"  {places[row]}  {table['rule'][row]}")
    show_findings(**result.findings.record())


@app.command()
@shared.with_groups
def detect(
    data: shared.Data,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.lp", help="Write the global patterns, which hold throughout a relation, as a rule file."),
    ] = None,
    whole: Whole = False,
    every: Annotated[bool, Option("--all", help="List the absent patterns too, however many they are.")] = False,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    *,
    split: shared.SplitOptions,
    reasoning: shared.CountingOptions,
) -> None:
    """Find each relation's patterns, such as symmetry, and class them as global, partial or absent."""
    from neurosym.mining.patterns import without_implied

    detection = neurosym.detect_patterns(
        data, whole=whole, split=split, seed=seed, reasoning=reasoning, out=out, overwrite=overwrite
    )
    show_notes(detection.notes)
    table = detection.patterns
    shown = table if every or len(table) <= MOST_WITH_ABSENT else without_implied(table[table["scope"] != "absent"])
    details = list(map(_details, shown["pattern"], shown["scope"], shown["rule"], shown["entities"]))
    show_frame(shown.drop(columns=["rule", "entities"]).rename(columns={"base_rate": "base"}).assign(details=details))
    totals = ", ".join(f"{(table['scope'] == scope).sum():,} {scope}" for scope in ("global", "partial", "absent"))
    hint = " --all lists the absent and the implied ones too." if len(shown) < len(table) else ""
    say(f"\n{totals}.{hint}", "bold")
    if out:
        say(f"Wrote the global ones to {out}.")


def _details(pattern: str, scope: str, rule: str, entities: list[str]) -> str:
    details = [rule] if pattern in ("inverse", "composition") else []
    if scope == "partial" and entities:
        details.append(f"holds on {count(len(entities), 'entity', 'entities')}: {some(entities, MOST_ENTITIES_SHOWN)}")
    elif scope == "partial":
        details.append("no entity has it throughout")
    return " ".join(details)


@app.command()
@shared.with_groups
def mine(
    data: shared.Data,
    out: Annotated[
        Path | None, Option(metavar="FILE.lp", help="Write all the rules that are found to this file.")
    ] = None,
    whole: Whole = False,
    max_length: Annotated[int | None, Option(metavar="N", help="The most premises in a rule. Default: 4.")] = None,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="The most time to spend. The longest rules are given up first.")
    ] = None,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    *,
    split: shared.SplitOptions,
) -> None:
    """Find path rules and rules with a constant, each with its confidence."""
    mining = neurosym.mine_rules(
        data,
        whole=whole,
        max_length=max_length,
        time_budget=time_budget,
        split=split,
        seed=seed,
        out=out,
        overwrite=overwrite,
    )
    show_notes(mining.notes)
    best = mining.rules.drop_duplicates("relation")
    if len(best):
        part = f", for {MOST_MINED_SHOWN} of them" if len(best) > MOST_MINED_SHOWN else ""
        say(f"The best rule of each relation{part}", "bold")
        show_frame(best.head(MOST_MINED_SHOWN)[["confidence", "support", "rule"]])
    found = f"{count(len(mining.rules), 'rule')} for {count(len(best), 'relation')}"
    say(f"\nWrote {found} to {out}." if out else f"\nFound {found}. --out FILE.lp writes them.")
    sure = (mining.rules["confidence"] >= Reasoning.min_confidence).sum()
    say(f"{sure:,} reach the default --min-confidence of {Reasoning.min_confidence}, and so serve for deduction.")
