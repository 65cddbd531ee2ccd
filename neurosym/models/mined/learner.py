"""Mine rules from train, or take those of a file. Valid chooses how further rules fade, and what popularity adds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from neurosym.data.facts import Facts
from neurosym.errors import UserError, count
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
FADINGS = (0.5, 0.2, 0.8)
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
        from neurosym.mining.search import mine
        from neurosym.models.mined.predictor import RuleModel
        from neurosym.models.mined.rules import ModelRules

        file = self.rule_file
        with task.progress(self.name) as advance:
            if file is None:
                given = never_asked(task.valid)
                mined = mine(train, given, self.max_length, self.time_budget, task.seed, advance, with_priors=True)
                return RuleModel.of(ModelRules(mined.table, train), train, FADINGS[0], TIE_BREAK), mined.cut_short
            if not (model := RuleModel.of(ModelRules.read(file, train), train, FADINGS[0], TIE_BREAK)).size:
                raise UserError(f"{file.shown_path}: holds no rule with a confidence that fits the labels of the data.")
        return model, False

    def fit(self, task: Task) -> Fitted["RuleModel"]:
        start, validation, file = time.monotonic(), Validation(task.train, task.valid), self.rule_file
        model, cut_short = self._model(task, task.train)
        with task.progress(f"validate {self.name}", measured=False):
            best, quality = _tuned(model, validation)
        choices: Choices = {"rules": best.size, "fading": best.fading, "popularity": best.popularity}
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
        if (model := RuleModel.of(rules, saved.train, FADINGS[0])).size != saved.choices["rules"]:
            raise UserError(f"{path}: {CHANGED}")
        return _as_chosen(model, saved.choices)


def _as_chosen(model: "RuleModel", choices: Choices) -> "RuleModel":
    return replace(model, fading=choices["fading"], popularity=choices.get("popularity", 0.0))  # 0.2.0 had none


def _tuned(model: "RuleModel", validation: Validation) -> tuple["RuleModel", float]:
    """Popularity gets a larger share for as long as that helps, or as the model is no better than popularity alone."""
    faded = [replace(model, fading=fading) for fading in FADINGS]
    best, quality = max(((each, validation.quality(each)[0]) for each in faded), key=lambda tried: tried[1])
    if len(validation.facts) < FEWEST_TO_WEIGH:
        return best, quality
    baseline = validation.quality(Popular(model.grounded.evidence))[0]
    for share in POPULARITIES:
        mixed = replace(best, popularity=share)
        if (found := validation.quality(mixed)[0]) > quality:
            best, quality = mixed, found
        elif quality > baseline:
            break
    return best, quality
