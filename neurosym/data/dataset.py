"""A data set: facts that count once each, with the split and the rules that came with them."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from neurosym import progress
from neurosym.data.facts import Facts, Mask, Triples, Vocabulary
from neurosym.data.families import family_evidence
from neurosym.data.splits import Split, TooFew, carved, split_facts
from neurosym.data.types import Types
from neurosym.errors import Place, UserError, count
from neurosym.settings import LogicSees, Splitting

UNSPLIT = "all"
MOST_NAMED = 5

BETWEEN_CLASSES = "% A fact links classes: every member of its subject is so related to some member of its object.\n"


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    parts: Mapping[str, Facts]
    """Either `all`, or `train` with any of `valid` and `test`."""
    contradicted: Mapping[str, Facts]
    """Per part, the facts given as both true and false. Only `deduce` and `explain` see them."""
    notes: tuple[str, ...] = ()
    """What was left out, and why."""
    rules: tuple[str, ...] = ()
    """The shipped rule files that apply when the user names none."""
    declarations: str = ""
    """Rule text that goes with `properties`."""
    paper_batches: int = 100
    """Batches per epoch in Algorithm 1: the paper uses 100 for its families and 10 for its matrices."""
    first_seen: Mapping[str, Place] = field(default_factory=dict)
    """Where each relation first occurs in a file of rows."""
    files: tuple[Path, ...] = ()
    """Every file that was read for it, so that no command writes over one."""
    arguments: tuple[str, ...] = ()
    """The words that name it on the command line; none for data from Python."""
    taught: Triples | None = None
    """In a derived split that was written to a folder, the facts of train that are consequences."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The readable names that came with an ontology."""
    types: Types | None = None

    @property
    def between_classes(self) -> bool:
        """It stands in the declarations, which a model's folder and a written split keep."""
        return self.declarations.startswith(BETWEEN_CLASSES)

    @property
    def vocabulary(self) -> Vocabulary:
        return next(iter(self.parts.values())).vocabulary

    @property
    def is_split(self) -> bool:
        return "test" in self.parts

    @property
    def facts(self) -> Facts:
        return Facts.join(list(self.parts.values()))

    @property
    def default_evidence(self) -> tuple[str, ...]:
        return family_evidence(self.vocabulary.relations)

    def splitting(self, how: Splitting | None) -> Splitting | None:
        """The one that applies; None for the data's own split."""
        return how or (None if self.is_split else Splitting())

    def split(self, how: Splitting | None = None, seed: int = 0) -> Split:
        """The data's own split, unless `how` asks for a new one. A missing valid part is carved from train."""
        if how := self.splitting(how):
            try:
                return split_facts(self.facts, how, seed, self.default_evidence)
            except TooFew as error:
                sizes = self._relation_sizes()
                rarest, fewest = str(sizes.idxmin()), int(sizes.min())
                if fewest < 3 and rarest in self.first_seen:
                    cause = f'relation "{rarest}" has {count(fewest, "fact")}, and cannot be split: {error}'
                    raise UserError(cause, self.first_seen[rarest]) from error
                raise UserError(f"{self.name}: {error}") from error
        train, valid = self.parts["train"], self.parts.get("valid")
        if valid is None or not len(valid):
            train, valid = carved(train, seed)
        split = Split(train.sorted(), valid.sorted(), self.parts["test"].sorted())
        for name, part in split.parts().items():
            if not len(part):
                mend = "Give each part facts of its own, or add --split random."
                raise UserError(" ".join([f"{self.name}: no fact is left for {name}.", *self.notes, mend]))
        return split

    def _relation_sizes(self) -> pd.Series:
        names = self.vocabulary.relations
        return pd.Series(np.bincount(self.facts.relations, minlength=len(names)), names)

    def untrained(self, split: Split) -> list[str]:
        """A note on the relations that are tested but have no fact in train."""
        names = self.vocabulary.relations[np.setdiff1d(split.test.relations, split.train.relations)]
        sizes = self._relation_sizes()
        notes = []
        for name in names[:MOST_NAMED]:
            cause = "has no fact in train"
            if sizes[name] < 3:
                cause = f"has {count(int(sizes[name]), 'fact')}, which cannot be split"
            note = f'relation "{name}" {cause}, so a model can only guess there.'
            if place := self.first_seen.get(name):
                notes.append(Place(Path(place.file).name, place.line).annotate(note))
            else:
                notes.append(note[0].upper() + note[1:])
        if len(names) > MOST_NAMED:
            notes.append(f"The same holds for {count(len(names) - MOST_NAMED, 'more relation')}.")
        return notes

    def share_in_train(self, how: Splitting | None) -> float:
        """Of any relation's facts, where a random split makes that known; otherwise 1."""
        how = self.splitting(how)
        return how.train_fraction if how and how.kind == "random" else 1.0

    def evidence(self, sees: LogicSees) -> Facts:
        """Everything stated in the parts that logic may see, contradictions included."""
        names = [name for name in (UNSPLIT, *sees.split("+")) if name in self.parts]
        return Facts.join([source[name] for name in names for source in (self.parts, self.contradicted)])


def assemble(name: str, frames: Mapping[str, pd.DataFrame]) -> Dataset:
    """Encode the frames over one vocabulary, and leave out whatever would count twice."""
    with progress.part(0.25):
        vocabulary = Vocabulary.of(*frames.values())
    parts: dict[str, Facts] = {}
    contradicted: dict[str, Facts] = {}
    notes = [*(note for frame in frames.values() for note in frame.attrs.get("notes", ())), *_lookalikes(vocabulary)]
    first_seen: dict[str, Place] = {}

    def without(facts: Facts, unwanted: Mask, reason: str) -> Facts:
        if unwanted.any():
            subject, relation, object_, _ = facts[unwanted][:1].frame().iloc[0]
            number = count(len(np.unique(facts.keys[unwanted])), "fact")
            notes.append(f"{reason}: {number}, such as {relation}({subject}, {object_}).")
        return facts[~unwanted]

    # Test comes before valid, so that a fact in both is tested on and not tuned on.
    for part in sorted(frames, key=[UNSPLIT, "train", "test", "valid"].index):
        where = "" if part == UNSPLIT else f" in {part}"
        with progress.part(0.25 * len(frames[part]) / max(sum(map(len, frames.values())), 1)):
            facts = Facts.of(frames[part], vocabulary)
        first_seen = _first_seen(frames[part], facts) | first_seen
        both = pd.Index(facts.keys).duplicated(keep=False)
        if both.any():
            is_repeat = pd.Index(2 * facts.keys + facts.labels).duplicated()
            facts = without(facts, is_repeat, f"Repeated{where}, counted once")
            both = pd.Index(facts.keys).duplicated(keep=False)
        contradicted[part] = facts[both]
        facts = without(facts, both, f"Both true and false{where}, so neither trained nor tested on")
        for earlier, seen in parts.items():
            if (again := facts.among(seen)).any():
                differs = again & (facts.labels != facts.among(seen[seen.labels]))
                facts = without(facts, differs, f"Left out of {part}, because {earlier} has the opposite label")
                facts = without(facts, again[~differs], f"Left out of {part}, because {earlier} has the same")
        parts[part] = facts
    distinct = tuple(dict.fromkeys(notes))
    ordered = {part: parts[part] for part in frames}
    return Dataset(name, ordered, contradicted, distinct, first_seen=first_seen, types=Types.in_rdf(vocabulary))


def _first_seen(frame: pd.DataFrame, facts: Facts) -> dict[str, Place]:
    if "file" not in frame.attrs:
        return {}
    firsts = frame.iloc[pd.Series(facts.relations).drop_duplicates().index]
    return {
        name: Place(frame.attrs["file"], line)
        for name, line in zip(firsts["relation"], firsts["line"].tolist(), strict=True)
    }


def _lookalikes(vocabulary: Vocabulary) -> Iterator[str]:
    """macOS may write é as e and an accent, and pandas 2 as 2.0. Labels are exact text, so the two stay apart."""
    for labels in vocabulary.axes[:2]:
        composed = (unicodedata.normalize("NFC", label) for label in labels.tolist() if not label.isascii())
        for label in [label for label, times in Counter(composed).items() if times > 1][:1]:
            yield f'"{label}" is written in two Unicode forms, which count as two ids. Save the data in one form.'
        for label in labels[labels.str.fullmatch(r"-?\d+\.0+")]:
            if (whole := label.partition(".")[0]) in labels:
                yield f'"{whole}" and "{label}" count as two ids. If they are one, save whole numbers in one form.'
                break
