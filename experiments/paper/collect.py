"""Draw the paper's figures, and gather one table, from the folders that this folder's sweep files were run into."""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd

from neurosym import SweepRun
from neurosym.report.charts import curves, rendered
from neurosym.studies.sweep.report import rank_panels, with_names

# The sweep, and a pattern for the settings that make the panels.
FIGURES = {
    1: ("properties", r"(anti)?symmetric,"),
    2: ("properties", r"transitive,"),
    3: ("properties", r"(anti)?symmetric-transitive,"),
    4: ("joint", ""),
    8: ("families", r"families, random"),
    9: ("families", r"families, evidence"),
    10: ("families", r"families, family"),
    11: ("properties", r"irreflexive"),
    12: ("properties", r"reflexive"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", type=Path, help="holds a folder for each sweep file, of the same name")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results"))
    options = parser.parse_args()
    options.out.mkdir(exist_ok=True)
    sweeps = {
        record.parent.name: SweepRun.load(record.parent) for record in sorted(options.sweeps.glob("*/sweep.json"))
    }
    for sweep in sweeps.values():
        sweep.trials["data"] = sweep.trials["data"].str.replace(r"^properties/|/published$", "", regex=True)
    tables = pd.concat([sweep.table(by_rank=False).assign(sweep=name) for name, sweep in sweeps.items()])
    tables[["sweep", "data", "split", "p", "model", "mean", "deviation", "runs"]].round(3).to_csv(
        options.out / "table.csv", index=False
    )
    for number, (name, pattern) in FIGURES.items():
        table = with_names(sweeps[name].table(by_rank=True))
        draw = partial(
            curves, rank_panels(table[table["setting"].str.match(pattern)]), "rank", "average precision", points=True
        )
        (options.out / f"figure-{number}.png").write_bytes(rendered(draw, "png"))


if __name__ == "__main__":
    main()
