"""Mistakes that the user can mend, and the wording that helps to mend them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Place:
    """A line of a user's file."""

    file: str
    line: int
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def annotate(self, message: str) -> str:
        """The message with this place before it and the user's own text below it."""
        first_line = self.text.strip().partition("\n")[0][:_LONGEST_QUOTE]
        return f"{self}: {message}" + (f"\n    {self.line} | {first_line}" if first_line else "")


class UserError(Exception):
    """Bad input. The CLI prints the message and exits with 2."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(place.annotate(message) if place else message)


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that `word` most likely misspells, whatever its letter case."""
    by_folded = {other.casefold(): other for other in known}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def unknown(kind: str, word: str, known: Iterable[str]) -> str:
    """Say that `word` names no `kind`, with the likeliest mend."""
    known = list(known)
    message = f'unknown {kind} "{word}".'
    iris = [other for other in known if other.endswith((f"/{word}", f"#{word}"))]
    if match := iris[0] if len(iris) == 1 else closest(word, known):
        return f'{message} Did you mean "{match}"?'
    return f"{message} Choose from: {', '.join(sorted(known))}." if 0 < len(known) <= 20 else message


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 fact` or `1,300 facts`."""
    return f"{number:,} {noun if number == 1 else plural or noun + ('es' if noun.endswith('sh') else 's')}"


def counts(totals: Mapping[str, int]) -> str:
    """`2 conflicts, 1 clash`."""
    return ", ".join(count(number, noun) for noun, number in totals.items())


def some(names: Sequence[str], most: int) -> str:
    """`a, b, …`."""
    return ", ".join(names if len(names) <= most else [*names[:most], "…"])


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def missing_extra(feature: str, extra: str) -> UserError:
    """PyPI's neurosym is another project, so the command names the library itself."""
    package = {"rdf": "pyoxigraph", "cluster": "dask[distributed]"}[extra]
    return UserError(f'{feature} needs the {extra} extra. Install it with: pip install "{package}"')
