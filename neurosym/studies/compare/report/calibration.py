"""Whether each model's probabilities come true on test."""

from neurosym.evaluation.calibration import Band
from neurosym.report.document import Cell, Section, Table
from neurosym.studies.compare.results import Run

_INTRODUCTION = "The commands predict and complete turn a model's scores into probabilities, as fitted on valid. "
_EVENTS = {
    "true": "A probability is the chance that a fact is true. Each row counts test facts of similar probability.",
    "held out": (
        "Valid has no false facts, so a probability is the chance of being in a held-out set of valid's size. "
        "Each row counts candidates that are in neither train nor valid, estimated from a sample of the queries."
    ),
}
_READING = " Where the probabilities are right, test has about as many true facts among them as are expected."
_COLUMNS = ["model", "probability", "candidates", "expected in test", "found in test"]


def calibration_sections(run: Run) -> list[Section]:
    checks = {name: check for name, check in run.record["calibration"].items() if check["bands"]}
    if not checks:
        return []
    rows = [_row(name, band) for name, check in checks.items() for band in reversed(check["bands"])]
    text = _INTRODUCTION + _EVENTS[next(iter(checks.values()))["event"]] + _READING
    return [Section("Calibration", text, tables=[Table("Probabilities against test", _COLUMNS, rows, is_main=False)])]


def _row(name: str, band: Band) -> list[Cell]:
    figures = (band["candidates"], band["expected"], band["found"])
    return [Cell(name), Cell(f"{band['low']:g} to {band['high']:g}"), *(Cell.of(each, ",.0f") for each in figures)]
