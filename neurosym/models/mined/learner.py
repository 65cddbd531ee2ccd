"""Mine rules from train, or take those of a file. Valid chooses how they add up, and what popularity adds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from neurosym.data.facts import Facts
from neurosym.errors import UserError, count
from neurosym.evaluation.distances import steps_to_answers
from neurosym.evaluation.leaks import Exposure
from neurosym.evaluation.learner import Fitted, Learner, Note, Saved, Task
from neurosym.evaluation.validation import Validation, never_asked
from neurosym.models.popularity import Popular
from neurosym.reasoning.given import GivenRules
from neurosym.rules.library import RuleFile, find_rules
from neurosym.rules.origin import origins
from neurosym.settings import Training
from neurosym.storage.records import Choices

if TYPE_CHECKING:  # Numba takes a while to load
    from neurosym.models.mined.predictor import RuleModel

RULES_FILE, TABLE_FILE = "rules.lp", "rules.safetensors"
FADING, LESS_FADING, MORE_FADING = 0.5, 0.8, 0.2
HASHES = 3  # that have to agree for two rules to count once
MOST_LENGTH = 6  # by default
TIE_BREAK = 1e-9
POPULARITIES = (0.1, 0.5, 0.9, 0.999)
FEWEST_TO_WEIGH = 20  # facts of valid. With fewer, luck could set popularity above the rules


@dataclass(frozen=True)
class MinedRules(Learner):
    max_length: int | None = None
    time_budget: float | None = None
    rule_file: RuleFile | None = None

    name = "mined-rules"
    inductive = True
    files = (RULES_FILE, TABLE_FILE)

    def configured(self, training: Training, rules: GivenRules) -> Self:
        file = find_rules(training.rule_file) if training.rule_file else None
        return replace(super().configured(training, rules), rule_file=file)

    @property
    def exposures(self) -> Sequence[Exposure]:
        return list(origins(self.rule_file)) if self.rule_file else []

    def _model(self, task: Task, train: Facts) -> tuple["RuleModel", bool]:
        """And whether the time budget cut the search short."""
        from neurosym.mining.search import DEFAULT_LENGTH, mine
        from neurosym.models.mined.predictor import RuleModel
        from neurosym.models.mined.rules import ModelRules

        file = self.rule_file
        with task.progress(self.name) as advance:
            if file is None:
                given = never_asked(task.valid)
                longest = self.max_length or max(steps_to_answers(task.train, task.valid, MOST_LENGTH), DEFAULT_LENGTH)
                mined = mine(train, given, longest, self.time_budget, task.seed, advance, with_priors=True)
                return RuleModel.of(ModelRules(mined.table, train), train, FADING, TIE_BREAK), mined.cut_short
            if not (model := RuleModel.of(ModelRules.read(file, train), train, FADING, TIE_BREAK)).size:
                raise UserError(
                    f"{file.shown_path}: holds no rule with a confidence for the relations of this data. "
                    "Check that the file spells them as the data does, or leave out --rule-file to mine rules."
                )
        return model, False

    def fit(self, task: Task) -> Fitted["RuleModel"]:
        start, validation, file = time.monotonic(), Validation(task.train, task.valid), self.rule_file
        model, cut_short = self._model(task, task.train)
        with task.progress(f"validate {self.name}", measured=False):
            best, quality = _tuned(replace(model, avoids_links=task.avoids_links), validation)
        choices: Choices = {"rules": best.size, "fading": best.fading, "popularity": best.popularity}
        choices |= {
            name: True
            for name, is_so in (("merged", best.grounded.hashes), ("avoids_links", best.avoids_links))
            if is_so
        }
        choices["regime"] = "mined" if file is None else file.shown_path
        fitted = validation.concluded(best, choices, quality, time.monotonic() - start, cut_short)
        if skipped := best.skipped:
            note = Note(f"skips {count(skipped, 'rule')} that cannot derive a true fact from this data.")
            return replace(fitted, notes=(note, *fitted.notes))
        return fitted

    def whole(self, task: Task, fitted: Fitted["RuleModel"], facts: Facts) -> Fitted["RuleModel"]:
        model = _as_chosen(self._model(task, facts)[0], fitted.choices)
        return replace(fitted, predictor=model, choices=fitted.choices | {"rules": model.size})

    def load(self, saved: Saved) -> "RuleModel":
        from neurosym.models.mined.predictor import RuleModel
        from neurosym.models.mined.rules import CHANGED, ModelRules

        path = saved.folder / RULES_FILE
        file = RuleFile(str(path), path, "file", saved.file(RULES_FILE).read_text(encoding="utf-8"))
        has_table = saved.file(TABLE_FILE).exists()  # 0.2.0 stored only the text
        rules = ModelRules.load(saved.folder, file) if has_table else ModelRules.read(file, saved.train)
        if (model := RuleModel.of(rules, saved.train, FADING)).size != saved.choices["rules"]:
            raise UserError(f"{path}: {CHANGED}")
        return _as_chosen(model, saved.choices)


def _as_chosen(model: "RuleModel", choices: Choices) -> "RuleModel":
    model = replace(model, fading=choices["fading"], popularity=choices.get("popularity", 0.0))  # 0.2.0 had none
    return replace(model.merging(HASHES) if choices.get("merged") else model, avoids_links="avoids_links" in choices)


def _tuned(model: "RuleModel", validation: Validation) -> tuple["RuleModel", float]:
    """Popularity gets a larger share for as long as that helps, or as the model is no better than popularity alone."""
    best, quality = model, validation.quality(model)[0]

    def is_better(other: "RuleModel") -> bool:
        nonlocal best, quality
        if better := (found := validation.quality(other)[0]) > quality:
            best, quality = other, found
        return better

    if not is_better(replace(best, fading=LESS_FADING)):
        is_better(replace(best, fading=MORE_FADING))
    is_better(best.merging(HASHES))
    if len(validation.facts) < FEWEST_TO_WEIGH:
        return best, quality
    baseline = validation.quality(Popular(model.grounded.evidence))[0]
    for share in POPULARITIES:
        if not is_better(replace(best, popularity=share)) and quality > baseline:
            break
    return best, quality
