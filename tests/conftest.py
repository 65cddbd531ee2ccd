import itertools
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym.cli import main

if "PYTEST_XDIST_WORKER" in os.environ:  # each core has a worker already
    os.environ["OMP_NUM_THREADS"] = "1"

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def brief_paths(request, monkeypatch):
    """Most tests only need `paths` to run, by itself or in the hybrid."""
    if not request.node.get_closest_marker("full_training"):
        for name, value in (("EPOCHS", 0), ("FEWEST_STEPS", 10), ("LABELLED_STEPS", 10)):
            monkeypatch.setattr(f"neurosym.models.paths.sizes.{name}", value)


@pytest.fixture
def brief_embeddings(monkeypatch):
    """For tests that look at no figure."""
    monkeypatch.setattr("neurosym.models.embeddings.entrants.STEPS_PER_CHECK", 1)
    monkeypatch.setattr("neurosym.models.embeddings.entrants.MOST_EPOCHS", 4)
    monkeypatch.setattr("neurosym.models.embeddings.entrants.CHECKS", 2)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the public data in ../shared/data is absent")
    return SHARED


@pytest.fixture(scope="session")
def published(shared):
    return neurosym.load_data(shared / "families")


@pytest.fixture(scope="session")
def families():
    return neurosym.load_data("families")


@pytest.fixture
def write():
    def write(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def cli(capsys):
    def cli(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=printed.out, err=printed.err)

    return cli


@pytest.fixture
def facts():
    """A frame from text such as "a r b, b r c -1"."""

    def facts(text):
        rows = [[*fact.split(), "1"][:4] for fact in text.split(",")]
        return pd.DataFrame(rows, columns=["subject", "relation", "object", "label"])

    return facts


@pytest.fixture
def deduced(write, facts):
    """The new facts that some rule text gives, as a set of strings like those that `facts` takes."""

    def deduced(rules, given, **options):
        data = facts(given) if isinstance(given, str) else given
        found = neurosym.deduce(data, write("rules.lp", rules), **options).facts
        return {f"{s} {r} {o}" + ("" if true else " -1") for s, r, o, true in found.itertuples(index=False)}

    return deduced


@pytest.fixture
def graph(write):
    """A split folder of true facts: cliques of `near`, and `next` from each clique to the following one."""

    def graph(name="graph", cliques=12, size=5):
        cells = list(itertools.product(range(cliques), range(size), range(size)))
        rows = [f"e{c}_{a}\tnear\te{c}_{b}\n" for c, a, b in cells if a != b]
        rows += [f"e{c}_{a}\tnext\te{(c + 1) % cliques}_{b}\n" for c, a, b in cells]
        rows = np.random.default_rng(0).permutation(rows)
        for part, lines in zip(("test", "valid", "train"), np.split(rows, [50, 100]), strict=True):
            write(f"{name}/{part}.txt", "".join(lines))
        return Path(name)

    return graph
