"""What is particular to the families of Trouillon et al.: their main relations, their files and their rules."""

import re
from collections.abc import Iterable

MAIN_RELATIONS = ("mother", "father", "son", "daughter")
FAMILY_RULES = ("family-worlds",)
FAMILY_FILE = re.compile(r"family_\d+_(4main|13other)\.db")


def family_evidence(relations: Iterable[str]) -> tuple[str, ...]:
    """The main relations, from which all kinship follows, or none if the data lacks one of them."""
    return MAIN_RELATIONS if set(MAIN_RELATIONS) <= set(relations) else ()
