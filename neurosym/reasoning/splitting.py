"""The derived split: the data's own facts stay in train, and their consequences are divided."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Ids, Mask
from neurosym.data.splits import Split, TooFew, divided
from neurosym.errors import UserError, count
from neurosym.progress import progress
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.deduction import Closure, derive
from neurosym.reasoning.derivations import derivations
from neurosym.reasoning.given import GivenRules
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning, Splitting


@dataclass(frozen=True, eq=False)
class Splitter:
    """Makes any split of a data set. Logic runs once for all the derived ones."""

    dataset: Dataset
    given: GivenRules
    find: Callable[[Facts, Reasoning], GivenRules] | None = None
    """Finds rules in the data's own facts, if none are given."""

    def split(self, how: Splitting | None, seed: int) -> Split:
        if how is None or how.kind != "derived":
            split = self.dataset.split(how, seed)
            return split if how else self._with_premises(split)
        try:
            with progress("derived split", measured=False):
                return self._derived(how, seed)
        except CapExceeded as error:
            raise UserError(f"the derived split needs all that follows from the rules, but {error}") from error
        except TooFew as error:
            raise UserError(f"{self.dataset.name}: {error}") from error

    def _with_premises(self, split: Split) -> Split:
        """A written derived split is one again, but only under rules that derive the same facts."""
        taught = self.dataset.taught
        if taught is None or not self.given.files or not self.dataset.is_split:
            return split
        own = split.train[~split.train.among(taught)]
        added = split.facts[~split.facts.among(own)]
        again = Splitter(replace(self.dataset, parts={"train": own}), self.given)
        return replace(split, premises=own) if again._consequences.digest() == added.digest() else split

    def _derived(self, how: Splitting, seed: int) -> Split:
        consequences, limit = self._consequences, how.train_depth
        if not len(consequences):
            raise TooFew(self._nothing_follows())
        shallow: Mask = np.ones(len(consequences), dtype=bool)
        described = count(len(consequences), "consequence")
        if limit:
            shallow = (self._depths >= 1) & (self._depths <= limit)
            described = f"{count(int(shallow.sum()), 'consequence')} of depth {limit} or less"
        split = divided(self._premises, consequences[shallow], how, seed, described)
        return replace(
            split,
            test=Facts.join([split.test, consequences[~shallow]]).sorted(),
            premises=self._premises,
            found_rules=None if self.given.files else self._rules.files[0].text,
        )

    def _nothing_follows(self) -> str:
        if not self._rules.files:
            return "the derived split needs rules, and no confident one was found in the data. Give some with --rules."
        rules = "the rules" if self.given.files else "the rules that were found in the data"
        return (
            f"the derived split has nothing to divide, because {rules} derive no new fact of a relation that the "
            "data has. Give other rules with --rules, or use --split evidence if the data already holds what follows."
        )

    @cached_property
    def _premises(self) -> Facts:
        return self.dataset.facts.sorted()

    @cached_property
    def _rules(self) -> GivenRules:
        return self.find(self._premises, self.given.reasoning) if self.find and not self.given.files else self.given

    @cached_property
    def _theory(self) -> Theory:
        return self._rules.theory(self.dataset.vocabulary, self._premises)

    @cached_property
    def _closure(self) -> Closure:
        return derive(self._theory, self._premises, self.given.reasoning)

    @cached_property
    def _consequences(self) -> Facts:
        """Without those that the data gives as both true and false, which are neither trained nor tested on."""
        proven = self._closure.proven(self.dataset.vocabulary)
        new = proven[~proven.among(Facts.join([self._premises, *self.dataset.contradicted.values()]))]
        return Facts(new.vocabulary, new.ids, np.ones(len(new), dtype=bool))

    @cached_property
    def _depths(self) -> Ids:
        """0 for a consequence that has no proof by rules alone."""
        found = derivations(self._theory, self._premises, self._closure, self.given.reasoning)
        return found.depths[found.rows_of(self._consequences)]
