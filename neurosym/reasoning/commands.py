"""Logic by itself: check rules, deduce facts, explain one."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from neurosym.catalogue import Data, load_data
from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.data.formats.writing import check_suffix, write_facts
from neurosym.data.types import TypeSource
from neurosym.errors import UserError, unknown
from neurosym.progress import progress
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.deduction import decide, derive, new_facts
from neurosym.reasoning.explanation import Explanation, explain_fact
from neurosym.reasoning.findings import Findings
from neurosym.reasoning.given import GivenRules, Rules, rule_files
from neurosym.reasoning.splitting import Splitter
from neurosym.reasoning.statistics import rule_statistics
from neurosym.rules.theory import Theory, build_theory
from neurosym.settings import Reasoning, Splitting, check_settings
from neurosym.storage.files import PathLike
from neurosym.storage.outputs import output_file


def _setting(
    data: Data, rules: Rules, split: Splitting | None, seed: int, reasoning: Reasoning
) -> tuple[Theory, Facts, tuple[str, ...]]:
    """The theory, the evidence and the notes on both. Unsplit data is all evidence, unless a split is asked for."""
    check_settings(seed, split=split, reasoning=reasoning)
    dataset = load_data(data)
    given = GivenRules.of(dataset, rules, reasoning)
    if not given.files:
        raise UserError(f"{dataset.name} brings no rules of its own. Give some with --rules.")
    if split:
        parts = Splitter(dataset, given).split(split, seed)
        evidence, premises = parts.evidence(reasoning.sees), parts.premises
    else:
        evidence, premises = dataset.evidence(reasoning.sees), None
    theory = given.theory(dataset.vocabulary, premises or evidence)
    notes = dataset.notes + theory.notes
    if theory.estimate:
        notes += ("Some rules were chosen by confidence, so what follows is an estimate.",)
    return theory, evidence, notes


@dataclass(frozen=True, eq=False)
class Deduction:
    facts: pd.DataFrame
    """The new facts: subject, relation, object, label."""
    findings: Findings
    notes: tuple[str, ...]


def deduce(
    data: Data,
    rules: Rules = (),
    *,
    false: bool = False,
    types: TypeSource | None = None,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Deduction:
    """The true facts that follow and are not observed; with `false`, the false ones too."""
    with output_file(out, overwrite) as output:
        dataset = load_data(data, types=types)
        if output:
            check_suffix(output.path)
            output.protect([*dataset.files, *GivenRules.of(dataset, rules, reasoning).paths])
        theory, evidence, notes = _setting(dataset, rules, split, seed, reasoning)
        with progress("logic", measured=False):
            consequences = derive(theory, evidence, reasoning, "all" if false else "asked")
            findings = consequences.findings
        facts = new_facts(consequences, theory, evidence, false).frame()
        if output:
            write_facts(facts, output.path)
    return Deduction(facts, findings, notes)


def explain(
    data: Data,
    fact: tuple[str, str, str],
    rules: Rules = (),
    *,
    types: TypeSource | None = None,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
) -> Explanation:
    """The verdict on (subject, relation, object), and why."""
    if isinstance(fact, str) or len(fact) != len(COLUMNS):
        raise UserError(f"give the fact to explain as a tuple (subject, relation, object), not as {fact!r}.")
    theory, evidence, notes = _setting(load_data(data, types=types), rules, split, seed, reasoning)
    vocabulary = evidence.vocabulary.including(relations=theory.relations)
    mistakes = [
        unknown(kind, label, known)
        for kind, label, known in zip(("entity", "relation", "entity"), fact, vocabulary.axes, strict=True)
        if label not in known
    ]
    # Rules can introduce labels, so one that the data lacks is a mistake only if nothing follows about it.
    theory = replace(theory, outsiders=frozenset(fact[::2]).difference(vocabulary.entities))
    vocabulary = vocabulary.including(fact[::2], fact[1:2])
    question = Triples(vocabulary, vocabulary.encode(pd.DataFrame([fact], columns=COLUMNS)))
    with progress("logic", measured=False):
        explanation = explain_fact(theory, evidence.over(vocabulary), question, reasoning)
    if mistakes and explanation.verdict == "unknown":
        raise UserError(mistakes[0])
    return replace(explanation, notes=notes)


@dataclass(frozen=True, eq=False)
class RuleCheck:
    rules: int
    """How many rules are in use."""
    notes: tuple[str, ...]
    table: pd.DataFrame | None = None
    """With data, a row per rule: file, line, rule, derived, support, lacking, denied, confidence, fires."""
    findings: Findings = field(default_factory=Findings)


def check_rules(
    rules: Rules,
    data: Data | None = None,
    *,
    types: TypeSource | None = None,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
) -> RuleCheck:
    """Raise `UserError` for a faulty rule file. With data, also measure each rule against it."""
    if isinstance(rules, str | os.PathLike) and Path(rules).is_dir():
        raise UserError(f"{rules} is a folder. The rule file comes first, and then the data.")
    if data is None:
        if types is not None:
            raise UserError("--types goes with data. Give the data after the rule file.")
        theory = build_theory(rule_files(rules), None, reasoning)
        return RuleCheck(len(theory.rules), theory.notes)
    theory, evidence, notes = _setting(load_data(data, types=types), rules, split, seed, reasoning)
    findings = None
    with progress("logic", measured=False):
        try:
            findings = decide(theory, evidence, evidence.triples[:0], reasoning).findings
        except CapExceeded as error:
            if not theory.estimate:  # many weak rules together often derive too much; each alone can be measured
                raise
            notes += (f"Conflicts were not looked for: {error}",)
        table = rule_statistics(theory, evidence, findings, reasoning)
    return RuleCheck(len(table), notes, table.reset_index(drop=True), findings or Findings())
