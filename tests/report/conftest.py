import pandas as pd
import pytest

import neurosym


@pytest.fixture(scope="session")
def labels():
    return ["<script>alert(1)</script>", "$x_1$", "a|b", "50%_#", "=1+1", "[bold]東京"]


@pytest.fixture(scope="session")
def awkward_run(tmp_path_factory, labels):
    """Every relation, some entities and one predictor have a label that some format would read as markup."""
    folder, entities = tmp_path_factory.mktemp("report"), [*labels, *"abcdefghijkl"]
    rows = [
        (a, r, b, (i * j + len(r)) % 5 < 2)
        for r in labels
        for i, a in enumerate(entities)
        for j, b in enumerate(entities)
    ]
    (folder / "r.lp").write_text("".join(f'symmetric("{label}").\n' for label in labels), encoding="utf-8")
    frame, how = pd.DataFrame(rows, columns=["subject", "relation", "object", "label"]), neurosym.Training(rank=1)
    neurosym.compare(
        frame,
        folder / "r.lp",
        {"$x_1$": "f", "atte": "atte"},
        split=neurosym.Splitting("random", 0.6),
        training=how,
        out=folder / "run",
    )
    return folder / "run"
