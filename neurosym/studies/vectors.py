"""A trained embedding's vectors, by label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from neurosym.data.formats.writing import check_suffix, write_table
from neurosym.errors import UserError, unknown
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.folder import TrainedModel
from neurosym.models.taught.predictor import Taught
from neurosym.settings import VectorsOf, check_choice
from neurosym.storage.files import PathLike
from neurosym.storage.manifests import written_files
from neurosym.storage.outputs import output_file


@dataclass(frozen=True, eq=False)
class Vectors:
    labels: pd.Index
    tables: dict[str, np.ndarray]
    """By the names in the model's formula. Each has a row for each label, and a complex table has complex numbers."""

    @cached_property
    def matrix(self) -> np.ndarray:
        """(labels, numbers): the tables side by side, with each complex number as its real and its imaginary part."""
        return np.hstack([table.view(np.float32).reshape(len(table), -1) for table in self.tables.values()])

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, label: object) -> bool:
        return label in self.labels

    def __getitem__(self, label: str) -> np.ndarray:
        """Its row of `matrix`."""
        return np.asarray(self.matrix[_positions(self.labels, [label])[0]])

    def frame(self) -> pd.DataFrame:
        """`matrix`, with the labels as its index."""
        columns = [
            "_".join(map(str, (name, *place))) + part
            for name, table in self.tables.items()
            for place in np.ndindex(table.shape[1:])
            for part in (("_re", "_im") if np.iscomplexobj(table) else ("",))
        ]
        return pd.DataFrame(self.matrix, self.labels, columns)


def vectors(
    model: TrainedModel | PathLike,
    of: VectorsOf = "entities",
    labels: str | Sequence[str] = (),
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Vectors:
    """Those of every entity or relation, or of the given labels in their order. With `out`, also write a table."""
    check_choice("kind of vectors", of, VectorsOf)
    with output_file(out, overwrite) as output:
        if output:
            check_suffix(output.path)
        if not isinstance(model, TrainedModel):
            if output:
                output.protect(written_files(Path(model)))
            model = TrainedModel.load(model, "cpu")
        found = _every(_embedding(model), of)
        if not found.tables:
            raise UserError(f"{model.name} has no vectors for single {of}. Change --of, or train another model.")
        if chosen := list(dict.fromkeys([labels] if isinstance(labels, str) else labels)):
            rows = _positions(found.labels, chosen)
            found = Vectors(found.labels[rows], {name: table[rows] for name, table in found.tables.items()})
        if output:
            write_table(found.frame().reset_index(), output.path)
    return found


def _embedding(model: TrainedModel) -> Embedding:
    predictor = model.predictor
    if isinstance(predictor, Taught):
        predictor = predictor.pupil
    elif model.name == "hybrid":
        predictor = predictor.parts.embedding
    if not isinstance(predictor, Embedding):
        raise UserError(f"{model.name} has no vectors. Train an embedding, such as complex or complex+rules.")
    return predictor


def _every(embedding: Embedding, of: VectorsOf) -> Vectors:
    if of == "entities":
        labels = embedding.vocabulary.entities.rename("entity")
    else:
        labels = embedding.vocabulary.relations.rename("relation")
    arrays, tables = embedding.arrays(), {}
    for name, table in embedding.tables.items():
        if table.axis == labels.name:
            values = arrays[name].copy()  # so that a change to the result leaves the model alone
            values = values.view(np.complex64)[..., 0] if table.complex else values
            tables[name] = values[: len(labels)]
            if len(values) > len(labels):
                tables[f"{name}_reciprocal"] = values[len(labels) :]
    return Vectors(labels, tables)


def _positions(labels: pd.Index, chosen: Sequence[str]) -> np.ndarray:
    rows = labels.get_indexer(pd.Index(chosen, dtype=object))
    if (rows < 0).any():
        raise UserError(unknown(str(labels.name), str(chosen[int(rows.argmin())]), labels))
    return rows
