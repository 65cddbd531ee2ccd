"""Which messages are sent, and which entities are kept. Nothing here depends on how entities are numbered."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from neurosym.compiling import compiling
from neurosym.data.facts import Ids, Mask
from neurosym.data.groups import spans
from neurosym.models.paths.links import Links

LARGEST, HALVINGS = 100, 32  # of a threshold's range. Values that are closer than what is left may count as tied


@dataclass(frozen=True, eq=False)
class Cells:
    """Each is a query, as a position in the batch, and an entity."""

    queries: Ids
    entities: Ids

    def __len__(self) -> int:
        return len(self.queries)

    def __getitem__(self, chosen: Ids | slice) -> Self:
        return type(self)(self.queries[chosen], self.entities[chosen])

    @cached_property
    def by_query(self) -> Ids:
        return np.argsort(self.queries, kind="stable")


@dataclass(frozen=True, eq=False)
class Sendings:
    """Each is a row and one of its entity's bundles. They are in the order of the queries."""

    queries: Ids
    senders: Ids
    bundles: Ids

    @classmethod
    def of(cls, rows: Cells, links: Links) -> Self:
        order = rows.by_query
        entities = rows.entities[order]
        owners, bundles = spans(links.first_bundle[entities], links.first_bundle[entities + 1])
        return cls(rows.queries[order][owners], order[owners], bundles)

    def __getitem__(self, chosen: Ids) -> Self:
        return type(self)(self.queries[chosen], self.senders[chosen], self.bundles[chosen])


def highest(values: np.ndarray, costs: Ids, queries: Ids, budget: int) -> Mask:
    """For each query, the highest values whose costs fit the budget. Tied ones are taken or left together."""
    chosen, batch = np.ones(len(values), dtype=bool), queries[-1] + 1 if len(queries) else 0
    _bisect(values.clip(max=LARGEST), costs.astype(values.dtype), _starts(queries, batch), budget, chosen)
    return chosen


def _starts(queries: Ids, batch: int) -> Ids:
    return queries.searchsorted(np.arange(batch + 1))


@compiling(fastmath={"reassoc"})
def _bisect(values: np.ndarray, costs: np.ndarray, starts: Ids, budget: int, chosen: Mask) -> None:
    for query in range(len(starts) - 1):
        own, own_costs = values[starts[query] : starts[query + 1]], costs[starts[query] : starts[query + 1]]
        if own_costs.sum() <= budget:
            continue
        low, high = own.dtype.type(-LARGEST), own.dtype.type(LARGEST)
        for _ in range(HALVINGS):
            middle, spent = own.dtype.type((low + high) / 2), own.dtype.type(0)
            for place in range(len(own)):
                spent += own_costs[place] if own[place] > middle else own.dtype.type(0)
            low, high = (low, middle) if spent <= budget else (middle, high)
            if spent == budget:
                break
        for place in range(len(own)):
            chosen[starts[query] + place] = own[place] > high


def spread(sent: Sendings, links: Links, rows: Cells, batch: int) -> tuple[Cells, Ids, Ids]:
    """The rows, followed by the new cells that are reached. And for each message, its sending and its cell."""
    sendings, used = spans(links.first_link[sent.bundles], links.first_link[sent.bundles + 1])
    receivers, cells = links.receivers[used], np.empty_like(used)
    first_message = sendings.searchsorted(_starts(sent.queries, batch))
    entities, ends = np.empty(len(rows) + len(cells) + 1, dtype=np.int64), np.empty(batch, dtype=np.int64)
    entities[: len(rows)], cell_of = rows.entities, np.full(links.size, -1, dtype=np.int32)
    first_row = _starts(rows.queries[rows.by_query], batch)
    _number(receivers, first_message, rows.by_query, first_row, cell_of, entities, ends, cells)
    queries = np.repeat(np.arange(batch), np.diff(ends, prepend=len(rows)))
    return Cells(np.append(rows.queries, queries), entities[: ends[-1]]), sendings, cells


@compiling()
def _number(
    receivers: np.ndarray, first_message: Ids, rows: Ids, first_row: Ids, cell_of: np.ndarray, entities: Ids,
    ends: Ids, cells: Ids,
) -> None:  # fmt: skip
    end = len(rows)
    for query in range(len(ends)):
        own, start = rows[first_row[query] : first_row[query + 1]], end
        for row in own:
            cell_of[entities[row]] = row
        for message in range(first_message[query], first_message[query + 1]):
            entity = receivers[message]
            is_new = cell_of[entity] < 0  # used as a number, since a branch would be mispredicted
            cell_of[entity] += is_new * (end + 1)
            cells[message], entities[end] = cell_of[entity], entity
            end += is_new
        for row in own:
            cell_of[entities[row]] = -1
        for entity in entities[start:end]:
            cell_of[entity] = -1
        ends[query] = end
