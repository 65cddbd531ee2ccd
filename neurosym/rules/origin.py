"""A mined or detected rule file records which facts it came from, so that it is never tested on them."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurosym.data.facts import Facts, Triples
from neurosym.errors import Place, UserError
from neurosym.rules.library import RuleFile

SAMPLED = 1024  # facts. A test set that holds a hundredth of the origin goes unnoticed once in 30,000 times
_BYTES = 6  # of a hash
_MARK = re.compile(r"% Found in (?:all|[\d,]+) facts of the data set ([0-9a-f]{16})(?:.* Sample: ([\w+/=]+))?.*")


def _short_hashes(triples: Triples) -> np.ndarray:
    return triples.hashes() >> np.uint64(64 - 8 * _BYTES)


def origin_line(facts: Facts) -> str:
    """The digest of the facts, and the smallest of their hashes: a sample that any data set can be checked against."""
    sample = b"".join(int(each).to_bytes(_BYTES) for each in np.sort(_short_hashes(facts))[:SAMPLED])
    return (
        f"% Found in {len(facts):,} facts of the data set {facts.digest()[:16]}, so it cannot be tested on them. "
        f"Sample: {base64.b64encode(sample).decode()}\n"
    )


@dataclass(frozen=True)
class Origin:
    place: Place
    digest: str
    sample: str

    def refuse(self, test: Triples, data: Facts) -> None:
        raw = np.frombuffer(base64.b64decode(self.sample[: len(self.sample) // 8 * 8]), np.uint8)
        hashes = raw.reshape(-1, _BYTES).astype(np.uint64) @ 256 ** np.arange(_BYTES, dtype=np.uint64)[::-1]
        if np.isin(_short_hashes(test), hashes).any() or data.digest().startswith(self.digest):
            raise UserError(
                f"{self.place}: these rules were found in facts that are now test facts, which would flatter the "
                "results. Find them again without --whole, and with the --split, --train-fraction and --seed of this "
                f"run. To adopt them as rules of your own, delete line {self.place.line} of {self.place.file}."
            )


def origins(file: RuleFile) -> Iterator[Origin]:
    """Files may have been joined, so a mark counts on any line."""
    for mark in _MARK.finditer(file.text):
        yield Origin(Place(file.shown_path, file.text.count("\n", 0, mark.start()) + 1), mark[1], mark[2] or "")
