import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym.data.facts import Facts, Triples, Vocabulary
from neurosym.evaluation import ranking as module
from neurosym.evaluation.candidates import Sparse
from neurosym.evaluation.ranking import Answers, ranking
from neurosym.models.logic import Logic
from neurosym.models.popularity import Popular
from neurosym.reasoning.deduction import decide
from neurosym.reasoning.given import GivenRules
from neurosym.settings import Reasoning

SIZE, KEPT = 14, 3
VOCABULARY = Vocabulary(pd.Index([f"e{n:02}" for n in range(SIZE)]), pd.Index(["p", "q"]))


class Table:
    """Scores by subject, relation and object."""

    def __init__(self, scores):
        self.scores = scores

    def score_candidates(self, queries):
        scores = self.scores[:, queries.relation]
        return (scores if queries.side == "tail" else scores.T)[queries.anchors]


class SparseTable(Table):
    def sparse_scores(self, queries):
        scores = self.score_candidates(queries)
        cells = np.flatnonzero(scores != scores[0])
        return Sparse(len(scores), scores[0].copy(), cells, scores.take(cells))


class EvenFits:
    def candidates(self, relation, side):
        return np.arange(SIZE) % 2 == 0


def drawn(seed):
    random = np.random.default_rng(seed)
    scores, kinds = random.integers(4, size=(SIZE, 2, SIZE)).astype(float), random.random((SIZE, 2, SIZE))
    kinds[0, 0] = 0  # a query with no rival at all
    known, proven = Triples(VOCABULARY, np.argwhere(kinds < 0.3)), Triples(VOCABULARY, np.argwhere(kinds > 0.8))
    return scores, known, proven, random


@pytest.mark.parametrize("kind", [Table, SparseTable])
@pytest.mark.parametrize("seed", range(3))
def test_ranks_and_rivals_are_those_of_a_plain_sort(kind, seed, monkeypatch):
    monkeypatch.setattr(module, "_SCORES_IN_CACHE", 5 * SIZE)
    scores, known, proven, random = drawn(seed)
    facts = Triples(VOCABULARY, np.concatenate([known.ids, proven.ids[:20], random.integers(2, size=(5, 3))]))
    entailed = random.random(len(facts)) < 0.5
    found = ranking("", kind(scores), facts, Answers(known), KEPT, Answers(proven), entailed)
    usual, both = set(map(tuple, known.ids)), set(map(tuple, [*known.ids, *proven.ids]))
    for row, fact in enumerate(map(tuple, facts.ids)):
        for column in (0, 1):
            every = [(*fact[:2], entity) if column else (entity, *fact[1:]) for entity in range(SIZE)]
            for ranks, out in ((found.ranks, usual), (found.entailed_ranks, both if entailed[row] else usual)):
                rivals = sorted((each for each in every if each not in out | {fact}), key=lambda each: -scores[each])
                above = [each[2 * column] for each in rivals if scores[each] > scores[fact]]
                tied = sum(scores[each] == scores[fact] for each in rivals)
                assert ranks[row, column] == 1 + len(above) + tied / 2
            assert found.rivals[row, column].tolist() == [*above, -1, -1, -1][:KEPT]


@pytest.mark.parametrize("seed", range(3))
def test_sparse_scores_have_the_typed_figures_of_dense_ones(seed):
    scores, known, _, _ = drawn(seed)
    dense, sparse = (
        ranking("", kind(scores), known, Answers(known), signatures=EvenFits()) for kind in (Table, SparseTable)
    )
    assert np.array_equal(dense.typed, sparse.typed)


def test_the_array_that_a_predictor_keeps_is_not_written_to():
    class Keeping:
        scores = np.arange(SIZE, dtype=float)[None]

        def score_candidates(self, queries):
            return self.scores

    fact = Triples(VOCABULARY, np.array([[3, 0, 5]]))
    assert ranking("", Keeping(), fact, Answers(fact), KEPT).ranks.tolist() == [[SIZE - 3, SIZE - 5]]
    assert Keeping.scores.tolist() == [list(range(SIZE))]


@pytest.mark.parametrize("labelled", [False, True])
def test_logic_and_popularity_rank_as_their_dense_rows_do_without_making_any(labelled, write, monkeypatch):
    random = np.random.default_rng(0)
    ids = np.argwhere(random.random((SIZE, 2, SIZE)) < 0.3)
    data = Facts(VOCABULARY, ids, random.random(len(ids)) < (0.9 if labelled else 1)).frame()
    rules = write("rules.lp", "symmetric(p). -q(X,Y) :- p(X,Y), q(Y,X).")

    def ranks():
        facts = neurosym.compare(data, rules, "popularity").facts
        return facts.filter(like="rank").dropna()

    with monkeypatch.context() as patch:
        patch.setattr(module, "Dense", None)
        sparse = ranks()
    monkeypatch.setattr(Popular, "sparse_scores", lambda self, queries: None)
    monkeypatch.setattr(Logic, "sparse_scores", lambda self, queries: None)  # so each candidate gets its own verdict
    assert len(sparse) > 15
    assert sparse.equals(ranks())


@pytest.mark.parametrize("more", ["", "-q(X,Y) :- -p(X,Y), q(Y,X)."])
def test_denials_that_are_held_back_give_the_verdicts_of_the_whole_program(more, write, monkeypatch):
    monkeypatch.setattr("neurosym.models.logic.MOST_WIDE_FACTS", 0)
    every = Triples(VOCABULARY, np.argwhere(np.ones((SIZE, 2, SIZE))))
    ids = every.ids[np.random.default_rng(0).random(len(every)) < 0.05]
    evidence = Facts(VOCABULARY, ids, np.ones(len(ids), dtype=bool))
    rules = write("rules.lp", f"symmetric(p). functional(p). transitive(q). {more}")
    theory = GivenRules.of(neurosym.load_data(evidence.frame()), rules, Reasoning()).theory(VOCABULARY)
    expected = decide(theory, evidence, every, Reasoning()).verdicts(every)
    logic = Logic(theory, evidence, Reasoning(), every[:1], ranked=True)
    assert logic.held_back and set(expected) == {"true", "false", "unknown", "conflict"}
    assert logic.verdicts_of(every).tolist() == expected.tolist()
