"""Mine rules from train, or take those of a file. Valid chooses how fast further rules fade."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from neurosym.data.facts import Facts
from neurosym.errors import UserError, count
from neurosym.evaluation.leaks import Exposure
from neurosym.evaluation.learner import Fitted, Learner, Note, Saved, Task
from neurosym.evaluation.validation import Validation, never_asked
from neurosym.reasoning.given import GivenRules
from neurosym.rules.library import RuleFile, find_rules
from neurosym.rules.origin import origins
from neurosym.settings import Training

if TYPE_CHECKING:  # Numba takes a while to load
    from neurosym.models.mined.predictor import RuleModel

RULES_FILE, TABLE_FILE = "rules.lp", "rules.safetensors"
FADINGS = (0.5, 0.2, 0.8)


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

    def _model(self, task: Task, train: Facts, fading: float) -> tuple["RuleModel", bool]:
        """And whether the time budget cut the search short."""
        from neurosym.mining.search import mine
        from neurosym.models.mined.predictor import RuleModel
        from neurosym.models.mined.rules import ModelRules

        file = self.rule_file
        with task.progress(self.name) as advance:
            if file is None:
                given = never_asked(task.valid)
                mined = mine(train, given, self.max_length, self.time_budget, task.seed, advance, with_priors=True)
                return RuleModel.of(ModelRules(mined.table, train), train, fading), mined.cut_short
            if not (model := RuleModel.of(ModelRules.read(file, train), train, fading)).size:
                raise UserError(f"{file.shown_path}: holds no rule with a confidence that fits the labels of the data.")
        return model, False

    def fit(self, task: Task) -> Fitted["RuleModel"]:
        start, validation, file = time.monotonic(), Validation(task.train, task.valid), self.rule_file
        model, cut_short = self._model(task, task.train, FADINGS[0])
        with task.progress(f"validate {self.name}", measured=False):
            quality = {fading: validation.quality(replace(model, fading=fading))[0] for fading in FADINGS}
        best = replace(model, fading=max(quality, key=quality.__getitem__))
        choices = {"rules": best.size, "fading": best.fading, "regime": "mined" if file is None else file.shown_path}
        fitted = validation.concluded(best, choices, quality[best.fading], time.monotonic() - start, cut_short)
        if skipped := best.skipped:
            note = Note(f"skips {count(skipped, 'rule')} that cannot derive a true fact from this data.")
            return replace(fitted, notes=(note, *fitted.notes))
        return fitted

    def whole(self, task: Task, fitted: Fitted["RuleModel"], facts: Facts) -> Fitted["RuleModel"]:
        model, _ = self._model(task, facts, fitted.choices["fading"])
        return replace(fitted, predictor=model, choices=fitted.choices | {"rules": model.size})

    def load(self, saved: Saved) -> "RuleModel":
        from neurosym.models.mined.predictor import RuleModel
        from neurosym.models.mined.rules import CHANGED, ModelRules

        path = saved.folder / RULES_FILE
        file = RuleFile(str(path), path, "file", saved.file(RULES_FILE).read_text(encoding="utf-8"))
        has_table = saved.file(TABLE_FILE).exists()  # 0.2.0 stored only the text
        rules = ModelRules.load(saved.folder, file) if has_table else ModelRules.read(file, saved.train)
        if (model := RuleModel.of(rules, saved.train, saved.choices["fading"])).size != saved.choices["rules"]:
            raise UserError(f"{path}: {CHANGED}")
        return model
