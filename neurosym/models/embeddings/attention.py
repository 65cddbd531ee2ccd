"""What an attention model attends to, relation by relation."""

import numpy as np

from neurosym.data.facts import Facts
from neurosym.data.groups import members
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.formulas.almp import Attentive

MOST_FACTS = 256  # of a relation, spread evenly over its training facts


def attention_shares(embedding: object, train: Facts) -> dict[str, dict[str, float]]:
    """The mean weight on each map, over the subjects of each relation's true facts. Empty for other models."""
    if not (isinstance(embedding, Embedding) and isinstance(model := embedding.model, Attentive)):
        return {}
    true, found = train[train.labels].within(embedding.vocabulary), {}
    for rows in filter(len, members(true.relations)):
        sample = true.ids[rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_FACTS)).astype(int)]]
        s, r, _ = map(embedding.look_up, embedding.cells(*embedding.tensor(sample).T).by_role())
        shares = model.shares(embedding.as_rows(s), embedding.as_rows(r))[0].mean(0).tolist()
        found[embedding.vocabulary.relations[sample[0, 1]]] = dict(zip(model.maps, shares, strict=True))
    return found
