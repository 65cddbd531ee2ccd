"""Check a scorecard's estimate: rank every consequence, with a closure and a filter made of plain sets.

python experiments/full_count.py RUN MODEL --symmetric R… --transitive R…
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import neurosym

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run", type=Path)
parser.add_argument("model")
parser.add_argument("--symmetric", nargs="*", default=[])
parser.add_argument("--transitive", nargs="*", default=[])
options = parser.parse_args()

model = neurosym.load_model(options.run / "models" / options.model)
vocabulary = model.split.train.vocabulary
train, valid, test = (set(map(tuple, part.ids.tolist())) for part in model.split.parts().values())

proven = {(o, r, s) for s, r, o in train if vocabulary.relations[r] in options.symmetric}
for relation in map(vocabulary.relations.get_loc, options.transitive):
    above = defaultdict(set)
    for s, r, o in train:
        if r == relation:
            above[s].add(o)
    for start in list(above):
        reached, front = set(), above[start]
        while front:
            reached |= front
            front = {further for each in front for further in above.get(each, ())} - reached
        proven |= {(start, relation, end) for end in reached}

true, asked = defaultdict(list), defaultdict(lambda: defaultdict(list))
for s, r, o in train | valid | test | proven:
    true[r, "tail", s].append(o)
    true[r, "head", o].append(s)
for s, r, o in proven - train - valid:
    asked[r, "tail"][s].append(o)
    asked[r, "head"][o].append(s)

reciprocals = []
for (relation, side), answers in asked.items():
    for anchors in np.array_split(np.array(list(answers)), len(answers) // 500 + 1):
        rows = model.predictor.score_candidates(neurosym.Queries(vocabulary, relation, anchors, side))
        for anchor, scores in zip(anchors.tolist(), rows, strict=True):
            rivals, own = np.sort(np.delete(scores, true[relation, side, anchor])), scores[answers[anchor]]
            beaten = (rivals.searchsorted(own, "left") + rivals.searchsorted(own, "right")) / 2
            reciprocals.append(1 / (1 + len(rivals) - beaten))

every = np.concatenate(reciprocals)
scorecard = neurosym.Run.load(options.run).scorecard
[row] = scorecard[(scorecard["predictor"] == options.model) & (scorecard["rule"] == "all rules")].itertuples()
print(f"Full count: MRR {every.mean():.4f} on {len(every) // 2:,} consequences.")
print(f"Scorecard:  MRR {row.mrr:.4f} [{row.mrr_low:.4f}, {row.mrr_high:.4f}] on {row.consequences:,}.")
