"""What a learner has seen before its training, which must hold no test fact."""

from dataclasses import dataclass
from typing import Protocol

from neurosym.data.facts import Facts, Triples
from neurosym.errors import UserError, count

SAME_GRAPH = 0.8  # of either's true facts about the entities that both name


class Exposure(Protocol):
    def refuse(self, test: Triples, data: Facts) -> None:
        """Raise `UserError` if it includes a test fact. `data` is the whole that the test facts come from."""


@dataclass(frozen=True, eq=False)
class SeenFacts:
    """Those that a finished model was trained or tuned on."""

    source: str
    seen: Triples
    remedy: str
    graph: Facts | None = None
    """For a model without an entity table, all of its data. In another graph, the same labels mean nothing to it."""

    def seen_among(self, facts: Triples, data: Facts) -> int:
        seen = int(facts.within(self.seen.vocabulary).among(self.seen).sum())
        return seen if seen and (self.graph is None or is_same_graph(self.graph, data)) else 0

    def refuse(self, test: Triples, data: Facts) -> None:
        if leaked := self.seen_among(test, data):
            raise UserError(
                f"{self.source}: this model was trained or tuned on {count(leaked, 'fact')} of the test set. "
                f"{self.remedy}"
            )


def is_same_graph(first: Facts, second: Facts) -> bool:
    """Two graphs may well use the same labels, such as 1, 2, 3. The facts about those tell whether they are one."""
    true = first[first.labels], second[second.labels]
    shared = ((one.within(other.vocabulary), other) for one, other in (true, true[::-1]))
    return any(len(facts) and facts.among(other).mean() >= SAME_GRAPH for facts, other in shared)
