"""Mine rules from train, or take those of a file. Valid chooses how fast further rules fade."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from neurosym.errors import UserError
from neurosym.evaluation.leaks import Exposure
from neurosym.evaluation.learner import Fitted, Learner, Note, Saved, Task
from neurosym.evaluation.validation import Validation, never_asked
from neurosym.reasoning.given import GivenRules
from neurosym.rules.library import RuleFile, find_rules
from neurosym.rules.origin import origins
from neurosym.settings import Training

if TYPE_CHECKING:  # Numba takes a while to load
    from neurosym.models.mined.predictor import RuleModel

RULES_FILE = "rules.lp"
FADINGS = (0.5, 0.2, 0.8)


@dataclass(frozen=True)
class MinedRules(Learner):
    max_length: int | None = None
    time_budget: float | None = None
    rule_file: RuleFile | None = None

    name = "mined-rules"
    inductive = True
    files = (RULES_FILE,)

    def configured(self, training: Training, rules: GivenRules) -> Self:
        file = find_rules(training.rule_file) if training.rule_file else None
        return replace(super().configured(training, rules), rule_file=file)

    @property
    def exposures(self) -> Sequence[Exposure]:
        return list(origins(self.rule_file)) if self.rule_file else []

    def fit(self, task: Task) -> Fitted["RuleModel"]:
        from neurosym.mining.search import mine
        from neurosym.models.mined.grounded import Grounded
        from neurosym.models.mined.predictor import RuleModel

        start, validation, file, cut_short = time.monotonic(), Validation(task.train, task.valid), self.rule_file, False
        with task.progress(self.name) as advance:
            if file is None:
                mined = mine(
                    task.train,
                    never_asked(task.valid),
                    self.max_length,
                    self.time_budget,
                    task.seed,
                    advance,
                    with_priors=True,
                )
                model = RuleModel(Grounded(mined.table, task.train), FADINGS[0], is_prior=mined.is_prior)
                cut_short = mined.cut_short
            elif not (model := RuleModel.read(file, task.train, FADINGS[0])).size:
                raise UserError(f"{file.shown_path}: holds no rule with a confidence that fits the labels of the data.")
            quality = {fading: validation.quality(replace(model, fading=fading))[0] for fading in FADINGS}
        best = replace(model, fading=max(quality, key=quality.__getitem__))
        choices = {"rules": best.size, "fading": best.fading, "regime": "mined" if file is None else file.shown_path}
        fitted = validation.concluded(best, choices, quality[best.fading], time.monotonic() - start, cut_short)
        return replace(fitted, notes=(*map(Note, best.notes), *fitted.notes))

    def load(self, saved: Saved) -> "RuleModel":
        from neurosym.models.mined.predictor import RuleModel

        path = saved.folder / RULES_FILE
        file = RuleFile(str(path), path, "file", saved.file(RULES_FILE).read_text(encoding="utf-8"))
        if (rules := RuleModel.read(file, saved.train, saved.choices["fading"])).size != saved.choices["rules"]:
            raise UserError(f"{path}: cut short or changed. To use other rules, train with --rule-file.")
        return rules
