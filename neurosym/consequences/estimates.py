"""Figures about all consequences, from one predictor's rows of consequences.parquet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Ids, Scores
from neurosym.data.groups import members
from neurosym.evaluation.metrics import CONSEQUENCES, HITS, RANKS, USUAL_RANKS
from neurosym.evaluation.sampling import sampling_interval, wilson


def _effective_size(weights: np.ndarray) -> float:
    """Kish's."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


@dataclass(frozen=True, eq=False)
class Estimates:
    scored: pd.DataFrame

    @cached_property
    def _consequences(self) -> pd.DataFrame:
        return self.scored[self.scored["kind"] == "consequence"]

    @cached_property
    def _weights(self) -> Scores:
        return self._consequences["weight"].to_numpy()

    @cached_property
    def _outcomes(self) -> dict[str, Scores]:
        """For each consequence, the mean of its two ends."""
        ranks, usual = (self._consequences[columns].to_numpy() for columns in (RANKS, USUAL_RANKS))
        hits = {f"hits@{k}": np.where(np.isnan(ranks), np.nan, ranks <= k) for k in HITS}
        by_end = {"mrr": 1 / ranks, **hits, "usual_mrr": 1 / usual}
        return {name: each.mean(axis=1) for name, each in by_end.items()} | {
            "chance": self._consequences["chance"].to_numpy()
        }

    @cached_property
    def _places(self) -> Ids:
        """Of the rows, sorted by relation and then by score. Each relation has as many places as there are rows."""
        levels = np.unique(self.scored["score"], return_inverse=True)[1]
        return np.asarray(pd.factorize(self.scored["relation"])[0] * len(self.scored) + levels)

    @cached_property
    def _misses(self) -> pd.DataFrame:
        """Those with a score, in the order of their places. Several consequences may share the same `fact`."""
        table = self.scored.assign(place=self._places, fact=self.scored.groupby(COLUMNS).ngroup())
        table = table[(table["kind"] == "near miss") & table["score"].notna()]
        return table[["pair", "weight", "place", "fact"]].sort_values("place", kind="stable")

    def of(self, pairs: Ids) -> dict[str, float]:
        """For the drawn consequences at these positions."""
        if not len(pairs):
            return {}
        weights = self._weights[pairs]
        figures = {name: float(np.average(each[pairs], weights=weights)) for name, each in self._outcomes.items()}
        bounds = sampling_interval(figures["mrr"], weights)
        return figures | dict(zip(("mrr_low", "mrr_high"), bounds, strict=True)) | self._auc(pairs)

    def _auc(self, pairs: Ids) -> dict[str, float]:
        """How often a consequence outscores a near miss of the same relation, with a tie as half."""
        misses = self._misses[np.isin(self._misses["pair"], pairs)]
        if misses.empty:
            return dict.fromkeys(("auc", "auc_low", "auc_high"), np.nan)
        matched, places = np.unique(misses["pair"]), misses["place"].to_numpy()
        totals, own = np.append(0, misses["weight"].to_numpy().cumsum()), self._places[matched]

        def weight_before(place: Ids) -> Scores:
            return totals[places.searchsorted(place)]

        start = own - own % len(self.scored)
        beaten = (weight_before(own) + weight_before(own + 1)) / 2 - weight_before(start)
        shares = beaten / (weight_before(start + len(self.scored)) - weight_before(start))
        auc = float(np.average(shares, weights=self._weights[matched]).clip(0, 1))
        by_fact = np.bincount(misses["fact"], misses["weight"])
        low, high = wilson(auc, min(_effective_size(self._weights[matched]), _effective_size(by_fact)))
        return {"auc": auc, "auc_low": low, "auc_high": high}

    def by_relation(self) -> dict[str | None, tuple[int, dict[str, float]]]:
        """The size of the sample and its figures; overall under None."""
        codes, names = pd.factorize(self._consequences["relation"], sort=True)
        groups = {None: np.arange(len(codes)), **dict(zip(names, members(codes), strict=False))}
        return {relation: (len(pairs), self.of(pairs)) for relation, pairs in groups.items()}


def consequence_metrics(estimates: dict[str, Estimates], logic: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of the subset `consequences` in metrics.parquet, and each gap to logic in differences.parquet."""
    found, metrics, gaps = {name: each.by_relation() for name, each in estimates.items()}, [], []
    for name, by_relation in found.items():
        for relation, (size, figures) in by_relation.items():
            where = {"relation": relation, "subset": CONSEQUENCES}
            for metric in ("mrr", *(f"hits@{k}" for k in HITS), "auc", "usual_mrr"):
                metrics.append({"predictor": name, **where, "metric": metric, "value": figures[metric], "n": size})
            for metric in ("mrr", "auc") if name != logic else ():
                bound = found[logic][relation][1][metric]
                gap = {
                    "difference": figures[metric],
                    "low": figures[f"{metric}_high"],
                    "high": figures[f"{metric}_low"],
                }
                gaps.append(
                    {"first": logic, "second": name, **where, "metric": metric} | {k: bound - v for k, v in gap.items()}
                )
    return pd.DataFrame(metrics), pd.DataFrame(gaps)
