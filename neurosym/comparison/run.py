"""The result of a comparison, and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from neurosym.comparison.metrics import LOGIC, is_deducible, is_rule_error
from neurosym.errors import UserError, unknown
from neurosym.files import PathLike, read_record, replacing, write_record

FORMAT = 1
RECORD_FILE = "run.json"
REPORT_FILE = "report.html"
_TABLES = ("metrics", "facts")


@dataclass(frozen=True, eq=False)
class Run:
    record: dict[str, Any]
    """Settings, seeds, versions, hashes, findings and timings: the content of run.json."""
    metrics: pd.DataFrame
    facts: pd.DataFrame

    @property
    def models(self) -> list[str]:
        return [name for name in self.metrics["predictor"].unique() if name != LOGIC]

    @property
    def main_views(self) -> list[tuple[str, str]]:
        """The metrics and subsets to show first. Logic's MRR is a bound only on deducible facts."""
        present = self.metrics.dropna(subset="value")[["metric", "subset"]].drop_duplicates()
        views = [("mrr", "deducible"), ("mrr", "all"), ("ap", "all")]
        return [view for view in views if view in set(present.itertuples(index=False))] or views[-1:]

    @property
    def headline(self) -> tuple[str, str]:
        return self.main_views[0]

    @property
    def test(self) -> pd.DataFrame:
        """The test facts, once each, with their verdicts."""
        return self.facts[self.facts["predictor"] == LOGIC]

    @property
    def rule_errors(self) -> pd.DataFrame:
        """The test facts whose verdict goes against their label."""
        return self.test[is_rule_error(self.test)]

    def counts(self) -> pd.DataFrame:
        """Test facts per relation: in all, true, and deducible. The overall row is labelled None."""
        flags = pd.DataFrame({"facts": 1, "true": self.test["label"], "deducible": is_deducible(self.test)})
        counts = flags.groupby(self.test["relation"]).sum()
        return _with_overall(counts, counts.sum())

    def table(self, metric: str | None = None, subset: str | None = None) -> pd.DataFrame:
        """A metric by relation and predictor; by default the headline. The overall row is labelled None."""
        metric, subset = metric or self.headline[0], subset or self.headline[1]
        rows = self.metrics[(self.metrics["metric"] == metric) & (self.metrics["subset"] == subset)]
        if rows.empty:
            column, name = ("subset", subset) if metric in set(self.metrics["metric"]) else ("metric", metric)
            raise UserError(unknown(column, name, self.metrics[column].unique()))
        overall = rows["relation"].isna()
        table = rows[~overall].pivot(index="relation", columns="predictor", values="value")
        return _with_overall(table[[LOGIC, *self.models]], rows[overall].set_index("predictor")["value"])

    def gaps(self, metric: str | None = None, subset: str | None = None) -> pd.DataFrame:
        """Logic's metric minus each model's. A negative gap means that the model beats logic."""
        table = self.table(metric, subset)
        return table[self.models].rsub(table[LOGIC], axis=0)

    def save(self, folder: Path) -> None:
        """Every file is complete before any takes its place; run.json does so last."""
        with (
            replacing(folder / RECORD_FILE) as record,
            replacing(folder / "metrics.parquet") as metrics,
            replacing(folder / "facts.parquet") as facts,
        ):
            write_record(record, self.record)
            self.metrics.to_parquet(metrics, index=False)
            self.facts.to_parquet(facts, index=False)
            (folder / REPORT_FILE).unlink(missing_ok=True)  # it would describe the run that this one replaces

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        record = read_record(Path(folder) / RECORD_FILE, "run", FORMAT)
        tables = []
        for path in (Path(folder) / f"{name}.parquet" for name in _TABLES):
            try:
                tables.append(pd.read_parquet(path))
            except (OSError, ValueError) as error:
                raise UserError(f"{path}: missing or damaged. Run compare again.") from error
        return cls(record, *tables)


def _with_overall(table: pd.DataFrame, overall: pd.Series) -> pd.DataFrame:
    index = pd.Index([*table.index, None], dtype=object, name="relation")
    return pd.DataFrame([*table.to_numpy(), overall[table.columns].to_numpy()], index, list(table.columns))
