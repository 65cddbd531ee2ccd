"""The rules that stand in when none are given: confident in train, not redundant, and not refuted by valid."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Mask, Triples
from neurosym.data.splits import Split
from neurosym.evaluation.claims import never_held_out, precision_by_group, precision_on_valid
from neurosym.mining.confident import confident_rules
from neurosym.mining.joins import LACKING, PARTS, Steps, short_rules, statements, within
from neurosym.mining.patterns import detect, without_implied
from neurosym.progress import part, tracked
from neurosym.rules.importers.weighted import with_weight
from neurosym.rules.origin import origin_line
from neurosym.rules.parsing import parse_rules
from neurosym.rules.terms import to_label
from neurosym.settings import Reasoning

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
THRESHOLD_COLUMNS = ["confidence", "rules", "decided", "coverage", "right", "accuracy", "precision"]
MINED = "mined"  # in the place of a pattern's name
DENYING = ("asymmetric", "antisymmetric", "irreflexive")
MOST_MINED = 2000  # rules
MOST_ROUNDS = 20
MOST_PATHS = 20_000_000  # through the bodies of all rules together
NEW_FACTS = 100_000  # that the rules may derive, beyond one for each fact of train


@dataclass(frozen=True, eq=False)
class Selection:
    rules: pd.DataFrame
    refuted: int
    """How many rules were left out because valid refutes them, applied once or with the others."""
    excessive: int
    """How many were left out because they derive too much."""

    def fallbacks(self) -> list[pd.DataFrame]:
        """Ever fewer of the rules, down to none. A rule `chains` if it builds on derived facts."""
        is_pattern = self.rules["pattern"] != MINED
        is_short = is_pattern & (self.rules["second"] == LACKING)
        return [
            *(self.rules[rows] for rows in (is_pattern | ~self.rules["chains"], is_pattern, is_short)),
            self.rules[:0],
        ]


@dataclass(frozen=True, eq=False)
class Found:
    """Rules come from train and are checked on valid. Of test, only the size has a say."""

    split: Split
    how: Reasoning
    share: float = 1.0
    """Of the data in train, if it was drawn at random."""
    constants: bool = True
    """Whether a rule may name an entity."""

    @cached_property
    def patterns(self) -> pd.DataFrame:
        return detect(self.split.train, self.how, self.share)

    @cached_property
    def _thresholds(self) -> list[float]:
        return sorted({*THRESHOLDS, self.how.min_confidence})

    def _bands(self, rules: pd.DataFrame) -> Ids:
        """How many of the thresholds each rule reaches."""
        return np.searchsorted(self._thresholds, rules["confidence"].to_numpy(float), "right")

    @cached_property
    def _candidates(self) -> pd.DataFrame:
        """Patterns first. Between two thresholds, general and well-supported rules come before the others."""
        train = self.split.train
        mined = confident_rules(train, self.share, self._thresholds[0], self.constants)
        mined = mined[mined["support"] >= self.how.min_support]
        order = np.lexsort((-mined["support"], mined["second"] >= 0, mined["constant"] >= 0, -self._bands(mined)))
        mined = mined.iloc[order].assign(pattern=MINED, relation="", rule="")
        return pd.concat([_as_short_rules(self.patterns, train, self.split.valid), mined], ignore_index=True)

    def _applied_once(self, least: float, most: float) -> Selection:
        rules, train = self._candidates[self._candidates["confidence"] >= least], self.split.train
        affordable = _affordable(rules, train)
        rules = rules[affordable]
        numbers, claims = _claims(rules, train, self.split.valid)
        refuted = self._refuted(rules, numbers, claims)
        # Any fact speaks for a rule without a constant, since it may serve on another graph.
        is_open = ~claims.among(train) & ~never_held_out(claims, self.split)
        counts = ~refuted[numbers] & (is_open | (rules["constant"].to_numpy()[numbers] < 0))
        first = pd.Series(numbers[counts]).groupby((2 * claims.keys + claims.labels)[counts]).min()
        needed = np.isin(np.arange(len(rules)), first) & (rules["pattern"] == MINED)
        kept = (needed & (needed.cumsum() <= most)) | (~refuted & (rules["pattern"] != MINED))
        return Selection(
            without_implied(rules[kept].assign(scope="global")), int(refuted.sum()), int((~affordable).sum())
        )

    def _refuted(self, rules: pd.DataFrame, numbers: Ids, claims: Facts) -> Mask:
        """A mined rule may claim too little to be judged alone, so it also falls with the others of its kind."""

        def refuted(facts: Facts, groups: Ids) -> Mask:
            return np.array([each.refuted for each in precision_by_group(facts, groups, len(rules), self.split)], bool)

        is_new = ~claims.among(self.split.train)
        numbers, claims = numbers[is_new], claims[is_new]
        alone, is_mined = refuted(claims, numbers), rules["pattern"].to_numpy() == MINED
        kinds = np.asarray(
            rules.groupby([rules["head"], rules["constant"] >= 0, self._bands(rules)]).ngroup(), np.int64
        )
        rows = np.flatnonzero((is_mined & ~alone)[numbers])
        rows = rows[~pd.DataFrame({"kind": kinds[numbers[rows]], "key": claims.keys[rows]}).duplicated()]
        return np.asarray(alone | (is_mined & refuted(claims[rows], kinds[numbers[rows]])[kinds]))

    @cached_property
    def selection(self) -> Selection:
        """The rules are applied round by round, as logic will apply them, and each is dropped when it goes astray."""
        with part(0.8):
            once, facts = self._applied_once(self.how.min_confidence, MOST_MINED), self.split.train
        rules, refuted, excessive = once.rules.assign(chains=False), once.refuted, once.excessive
        for round_ in range(1, MOST_ROUNDS + 1):
            affordable = _affordable(rules, facts)
            rules = rules[affordable]
            numbers, claims = _claims(rules, facts, self.split.valid)
            is_wrong, is_new = self._refuted(rules, numbers, claims), claims.labels & ~claims.among(facts)
            is_new &= ~is_wrong[numbers]
            room = NEW_FACTS + 2 * len(self.split.train) - len(facts) if round_ < MOST_ROUNDS else 0
            added = np.bincount(numbers[is_new], minlength=len(rules))
            fits = within(room, added)
            if round_ > 1:
                rules = rules.assign(chains=rules["chains"] | (added > 0))
            refuted += int(is_wrong.sum())
            excessive += int((~affordable).sum() + (~fits).sum())
            rules, new = rules[~is_wrong & fits], claims[is_new & fits[numbers]].distinct()
            if not len(new):
                break
            facts = Facts.join([facts, new])
        return Selection(rules, refuted, excessive)

    def text(self, rules: pd.DataFrame) -> str:
        """Some of the selection, as a rule file."""
        mined = rules[rules["pattern"] == MINED].sort_values(PARTS)
        rules = pd.concat(
            [rules[rules["pattern"] != MINED], mined.assign(rule=statements(mined, self.split.train.vocabulary))]
        )
        return self._origin + "".join(map(with_weight, rules["rule"], rules["confidence"], rules["support"]))

    @cached_property
    def _origin(self) -> str:
        return origin_line(self.split.train)

    def by_threshold(self) -> pd.DataFrame:
        """What the rules would decide at each confidence, applied once. This alone reads test, and only to report."""
        split, rules, rows = self.split, self._applied_once(self._thresholds[0], math.inf).rules, []
        numbers, claims = _claims(rules, split.train, Facts.join([split.valid, split.test]))
        for least in tracked(self._thresholds):
            used = (rules["confidence"] >= least).to_numpy()
            made = claims[used[numbers]]
            true, false = split.test.among(made[made.labels]), split.test.among(made[~made.labels])
            decided, right = int((true != false).sum()), int(((true != false) & (true == split.test.labels)).sum())
            could_be_wrong = decided and (split.test.has_false or right < decided)
            accuracy = right / decided if could_be_wrong else np.nan
            precision = precision_on_valid(made, split).value
            rows.append((least, int(used.sum()), decided, decided / len(split.test), right, accuracy, precision))
        return pd.DataFrame(rows, columns=THRESHOLD_COLUMNS)


def _as_short_rules(patterns: pd.DataFrame, train: Facts, valid: Facts) -> pd.DataFrame:
    """The global patterns. One that is no path has only its head."""
    names = train.vocabulary.relations
    ids = {name: number for number, name in enumerate(names)}
    patterns = patterns[patterns["scope"] == "global"]
    # Where no fact is false, a denial can never be confirmed, and every verdict that it gives is wrong.
    is_checkable = patterns["relation"].isin(names[valid.relations[~valid.labels]])
    patterns = patterns[is_checkable | ~patterns["pattern"].isin(DENYING)]

    def body(pattern: str, head: int, text: str) -> list[int]:
        if pattern == "symmetric":
            return [head + len(names), LACKING]
        if pattern == "transitive":
            return [head, head]
        if pattern not in ("inverse", "composition"):
            return [LACKING, LACKING]
        rule = parse_rules(text, pattern, {}).rules[0]
        if pattern == "inverse":
            return [ids[rule.reads[0].relation] + len(names), LACKING]
        return [ids[to_label(term)] for term in rule.defines[0].terms[:2]]

    heads = [ids[name] for name in patterns["relation"]]
    bodies = np.array(list(map(body, patterns["pattern"], heads, patterns["rule"]))).reshape(-1, 2)
    columns = {name: patterns[name].to_numpy() for name in ("confidence", "support", "pattern", "relation", "rule")}
    rules = short_rules(heads, *bodies.T).assign(loops=True, **columns)
    if not train.has_false:  # a declaration would also reason backwards from denials, which nothing could confirm
        plain = rules["pattern"] == "composition"
        rules.loc[plain, "rule"] = statements(rules[plain], train.vocabulary)
    return rules


def _affordable(rules: pd.DataFrame, facts: Facts) -> Mask:
    is_path, paths = (rules["first"] >= 0).to_numpy(), np.zeros(len(rules), np.int64)
    paths[is_path] = Steps.of(facts).paths(rules[is_path])
    return within(MOST_PATHS, paths)


def _claims(rules: pd.DataFrame, facts: Facts, asked: Triples) -> tuple[Ids, Facts]:
    """What each rule derives in one step, with its position. Of denials, only those that are `asked` about."""
    paths = np.flatnonzero(rules["first"] >= 0)
    found = [(paths[numbers], derived) for numbers, derived in Steps.of(facts).derived(rules.iloc[paths])]

    def add(pattern: str, ids: Ids, label: bool) -> None:
        rows = np.flatnonzero(rules["pattern"] == pattern)
        rule = pd.Index(rules["head"].to_numpy()[rows]).get_indexer(pd.Index(ids[:, 1]))
        ids = ids[rule >= 0]
        found.append((rows[rule[rule >= 0]], Facts(facts.vocabulary, ids, np.full(len(ids), label))))

    is_loop = asked.subjects == asked.objects
    is_returned = asked.asking_for("head").among(facts[facts.labels])
    add("irreflexive", asked.ids[is_loop], False)
    add("antisymmetric", asked.ids[is_returned & ~is_loop], False)
    add("asymmetric", asked.ids[is_returned | is_loop], False)
    add("total", facts.ids[~facts.labels & (facts.subjects != facts.objects), ::-1], True)
    entities = np.arange(len(facts.vocabulary.entities))
    for relation in rules.loc[rules["pattern"] == "reflexive", "head"]:
        add("reflexive", np.column_stack([entities, np.full_like(entities, relation), entities]), True)
    return np.concatenate([numbers for numbers, _ in found]), Facts.join([derived for _, derived in found])
