"""The manual's examples run as printed."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_python_example(capsys):
    exec(block("python.md", "python"), {})
    assert 'grandfather("al","cy") is true.' in capsys.readouterr().out


def test_the_rules_example(cli, write):
    write("kin.lp", block("rules.md", "prolog"))
    write("kin.tsv", block("rules.md", "text"))
    results = [cli(*line.split()[1:]) for line in block("rules.md", "sh").splitlines()]
    assert [result.code for result in results] == [0, 0, 0]
    assert results[-1].out.partition("\n\n")[2] in (DOCS / "rules.md").read_text(encoding="utf-8")


def test_the_examples_with_other_tools(graph):
    graph()
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "other-tools.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(example, names)
        assert 0 < names["run"].table("mrr", "all").iloc[-1, 1] <= 1
