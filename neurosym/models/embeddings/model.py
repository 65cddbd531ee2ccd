"""What a model declares: its tables, and one formula over rows looked up in them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from torch import Tensor

from neurosym.models.embeddings.geometry import l1_distance, l2_distance

Axis = Literal["entity", "relation", "pair", "global"]
Start = tuple[float, float]  # the mean and the deviation of a table's first values

ANGLE: Start = (0, math.pi)
HALF: Start = (0.5, 0)
ZERO: Start = (0, 0)


class Table:
    """Learned parameters, with one row of shape `dims` for each item of an axis.

    A table with a `start` of its own, such as angles, is not pulled to 0. A `binary` one is pulled to 0 or 1.
    `pace` multiplies the learning rate, for a table that would otherwise settle before the entities do.
    The N3 penalty takes the numbers of a `paired` table two by two, as it does those of a complex one.
    """

    axis: ClassVar[Axis]

    def __init__(
        self,
        *dims: int,
        complex: bool = False,
        unit_norm: bool = False,
        start: Start | None = None,
        binary: bool = False,
        pace: float = 1.0,
        paired: bool = False,
    ) -> None:
        self.dims, self.complex, self.unit_norm = dims, complex, unit_norm
        self.start, self.binary, self.pace, self.paired = start, binary, pace, paired or complex

    @property
    def row_shape(self) -> tuple[int, ...]:
        """As stored: a complex number is two real ones."""
        return (*self.dims, 2) if self.complex else self.dims


class PerEntity(Table):
    """Its rows are found on `s` and on `o`."""

    axis = "entity"


class PerRelation(Table):
    """Its rows are found on `r`."""

    axis = "relation"


class PerPair(Table):
    """One row per ordered pair of entities, found on `o`."""

    axis = "pair"


class Global(Table):
    """A single row, found on `r`."""

    axis = "global"


Tables = Mapping[str, Table]


class Rows(dict[str, Tensor]):
    """Looked-up rows by table name, each of shape (replicas, *index shape, *dims).

    The index shapes of `s`, `r` and `o` broadcast against each other, so one formula scores a list of triples,
    every candidate for a query, or a whole block.
    """

    def __getattr__(self, table: str) -> Tensor:
        if table not in self:
            raise AttributeError(f'no table "{table}" is found on these rows, only: {", ".join(self)}')
        return self[table]


@dataclass(frozen=True)
class Model(ABC):
    default_rank: ClassVar[int] = 30
    penalised: ClassVar[bool] = True
    penalises_matrix: ClassVar[bool] = False
    weighs_relations: ClassVar[bool] = False
    has_matrices: ClassVar[bool] = False
    self_adversarial: ClassVar[bool] = False
    """It is known to learn best by a sigmoid. On a large graph, a softmax would lead the race and then fall behind."""
    sharpness: ClassVar[float] = 2.0
    """What a sigmoid multiplies the scores by, in a model that has no penalty."""
    compiled: ClassVar[bool] = False
    """Subject and object meet only in distances for which the CPU has compiled loops."""
    transforms_object: ClassVar[bool] = False
    """The relation changes the object's vector, so facts of one relation are batched together."""

    @property
    def elementwise(self) -> bool:
        """Whether every score needs a vector of its own, as in an L1 distance, where others are one matrix product."""
        return any(table.axis == "pair" for table in self.tables(1).values())

    @property
    def trilinear(self) -> bool:
        """Whether the score is `trilinear`, so that one matrix product scores a pair under every relation."""
        return False

    @property
    def has_entities(self) -> bool:
        return any(table.axis == "entity" for table in self.tables(1).values())

    @abstractmethod
    def tables(self, rank: int) -> Tables: ...

    @abstractmethod
    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor: ...

    def shape_start(self, weights: Mapping[str, Tensor]) -> None:  # noqa: B027
        """Change the first weights, each (replicas, rows, *dims), into a start from which ranking learns faster."""

    def variants(self) -> Sequence["Model"]:
        """The forms of this model among which validation chooses."""
        return [self]


@dataclass(frozen=True)
class Distance(Model):
    """A model for which validation chooses between the L2 and the L1 distance."""

    norm: int = 2
    penalised = False
    self_adversarial = True
    compiled = True

    @property
    def elementwise(self) -> bool:
        return self.norm == 1

    def variants(self) -> Sequence[Model]:
        return [replace(self, norm=2), replace(self, norm=1)]

    def distance(self, a: Tensor, b: Tensor) -> Tensor:
        return l1_distance(a, b) if self.norm == 1 else l2_distance(a, b)
