"""The manual's examples run as printed, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import neurosym

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
# These need the network or hours of time, and say so in their first line.
NOT_RUN = ("# needs the download", "# each in a terminal of its own")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") if not block.startswith(NOT_RUN) for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("neurosym ")]


@pytest.fixture(autouse=True)
def the_readers_files(graph, write):
    rows = (graph() / "test.txt").read_text().splitlines()
    write("scores.tsv", "".join(f"{row}\t0.5\n" for row in rows))
    write("facts.csv", "head,relation,tail\n" + Path("graph/train.txt").read_text().replace("\t", ","))
    write("my.lp", "symmetric(near).")
    write("kin.lp", blocks("rules.md", "prolog")[0])
    write("kin.tsv", blocks("rules.md", "text")[0])
    write("plant.obo", blocks("ontologies.md", "text")[0])
    write("grid.toml", blocks("sweeps.md", "toml")[0])


@pytest.mark.parametrize("page", sorted(filter(commands, PAGES.keys() - {"tutorial.md"})))
def test_the_commands(page, cli, brief_embeddings):
    for command in commands(page):
        result = cli(*command)
        assert result.code == 0, result.err
    if page == "rules.md":
        assert result.out.partition("\n\n")[2] in PAGES[page].read_text(encoding="utf-8")


def test_the_tutorial(cli, write):
    exec(blocks("tutorial.md", "python")[0], {})
    write("company.lp", blocks("tutorial.md", "prolog")[0])
    results = [cli(*command) for command in commands("tutorial.md")]
    assert [result.code for result in results] == [0] * 4, [result.err for result in results]
    assert blocks("tutorial.md", "text")[0] in results[0].out

    plain, taught = (neurosym.Run.load(run).rules.set_index(["predictor", "shape"]) for run in ("plain", "taught"))
    assert plain.loc["complex", "consequences"].to_dict() == {"transitivity": 432, "symmetry": 128}
    assert plain.loc["complex", "judgement"].to_dict() == {"transitivity": "not learned", "symmetry": "learned"}
    assert taught.loc[("complex+rules", "transitivity"), "mrr"] > 0.7  # the page's figure varies with the processor

    def bosses(person):
        return [] if person == 0 else [boss := (person - 1) // 5, *bosses(boss)]

    new = pd.read_csv("new.tsv", sep="\t")
    holds = [r == "works_under" and int(o[1:]) in bosses(int(s[1:])) for s, r, o in new.iloc[:, :3].to_numpy()]
    assert any(holds)
    assert holds == (new["verdict"].astype(str).str.lower() == "true").tolist()


def test_the_python_example(capsys, brief_embeddings):
    exec(blocks("python.md", "python")[0], {})
    assert 'grandfather("al","cy") is true.' in capsys.readouterr().out


def test_the_example_of_vectors(capsys, brief_embeddings):
    exec(blocks("teaching.md", "python")[0], {})
    assert "(60, 8)" in capsys.readouterr().out


def test_the_examples_with_other_tools():
    names = {}
    for example in blocks("other-tools.md", "python"):
        exec(example, names)
        assert 0 < names["run"].table("mrr", "all").iloc[-1, 1] <= 1


def test_a_model_of_ones_own(monkeypatch, write):
    monkeypatch.setattr("neurosym.models.registry._added", {})
    exec(blocks("own-model.md", "python")[0], names := {"__name__": "__main__"})
    assert names["run"].table("ap", "deducible")["simple"].iloc[-1] > 0.95
    grid = write("own.toml", 'data = "graph"\nmodels = "simple"\nranks = 4\nepochs = 1')
    assert names["neurosym"].run_sweep(grid, "own", workers=1).trials["status"].tolist() == ["done", "done"]


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)", PAGES["README.md"].read_text(encoding="utf-8"))
    assert PAGES.keys() - set(linked) == {"README.md"}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_links(page):
    for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#?)([^)]*)\)", PAGES[page].read_text(encoding="utf-8")):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
