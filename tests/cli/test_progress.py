import sys

import pytest

import neurosym
from neurosym import progress as module
from neurosym.progress import limited, part, progress, tracked


@pytest.fixture
def shown(monkeypatch):
    """Gives the share and the clock of the innermost bar."""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    return lambda: (module._OPEN.get().done, str(module._OPEN.get()))


def test_parts_divide_their_own_stretch_and_give_the_time_left(shown, monkeypatch):
    with progress("step", measured=False):
        start, seen = module._OPEN.get().start, []
        monkeypatch.setattr(module.time, "monotonic", lambda: start + 10)
        with part(0.2):
            with limited(300):
                assert shown() == (0, "0:00:10, at most 0:05:00 left for this search")
            assert shown() == (0, "0:00:10")
        assert shown() == (0.2, "0:00:10, about 0:00:40 left")
        with part(0.8):
            for _ in tracked("ab", [1, 3]):
                seen += [shown()[0] for _ in tracked("cd")]
        assert seen == pytest.approx([0.2, 0.3, 0.4, 0.7]) and shown()[0] == pytest.approx(1)


def test_a_step_that_measures_itself_is_not_moved_by_what_it_calls(shown):
    with progress("training") as advance:
        advance(0.25, "")
        list(tracked("abc"))
        with progress("inner", measured=False):
            list(tracked("abc"))
        assert shown()[0] == 0.25


def test_the_search_of_complete_knows_how_many_queries_are_left(shown, graph, monkeypatch):
    model, shares = neurosym.train(graph(), "popularity"), []
    monkeypatch.setattr(module._Bar, "advance", lambda bar, share, status="": status and shares.append(share))
    neurosym.complete(model, top=500)
    assert 0 < shares[0] < 1 and shares == sorted(shares) and shares[-1] == 1
