"""Time a closure beside the script that one would write around clingo: facts as text in, symbols out."""

import tempfile
import time
from pathlib import Path

import clingo
import graphs
import pandas as pd

import neurosym

RULES = "r0(X,Z) :- r0(X,Y), r0(Y,Z).\n" + "".join(f"r{n}(Y,X) :- r{n}(X,Y).\n" for n in range(1, 5))


def by_hand(facts: pd.DataFrame) -> int:
    given = set(facts.itertuples(index=False, name=None))
    control = clingo.Control()
    control.add("base", [], RULES + "".join(f'{r}("{s}","{o}").\n' for s, r, o in given))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        atoms = ((atom.name, atom.arguments) for atom in next(iter(models)).symbols(atoms=True))
        return len({(ends[0].string, name, ends[1].string) for name, ends in atoms} - given)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (rules := Path(folder, "rules.lp")).write_text(RULES)
        for size in (20_000, 200_000):
            facts, start = graphs.taxonomy(size), time.perf_counter()
            ours, middle = len(neurosym.deduce(facts, rules).facts), time.perf_counter()
            theirs, end = by_hand(facts), time.perf_counter()
            assert ours == theirs
            print(f"{size:,} facts, {ours:,} new: ours {middle - start:.1f} s, bare clingo {end - middle:.1f} s")


if __name__ == "__main__":
    main()
