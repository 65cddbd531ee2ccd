"""The 13 combinations of relation properties that Trouillon et al. study (section 4.1)."""

from collections.abc import Mapping

Combination = tuple[str, ...]

# The five relations that the paper also learns together.
JOINT: tuple[Combination, ...] = (
    ("symmetric",),
    ("antisymmetric",),
    ("transitive",),
    ("symmetric", "transitive"),
    ("antisymmetric", "transitive"),
)
COMBINATIONS: tuple[Combination, ...] = (
    *JOINT,
    *(("reflexive", *base) for base in JOINT),
    # An irreflexive transitive relation is antisymmetric, or else empty.
    *(("irreflexive", *base) for base in JOINT if "transitive" not in base or "antisymmetric" in base),
)
_ABBREVIATIONS = {
    "antisymmetric": "antisymm",
    "symmetric": "symm",
    "reflexive": "refl",
    "irreflexive": "irrefl",
    "transitive": "trans",
}


def published_combination(stem: str) -> Combination | None:
    """The properties that the name of a published matrix states, as `symm_refl_50` does."""
    words = set(stem.split("_"))
    return next((c for c in COMBINATIONS if words == {"50", *(_ABBREVIATIONS[name] for name in c)}), None)


def declare(relations: Mapping[str, Combination]) -> str:
    """Rule text that declares each relation's properties. The paper's antisymmetric ones are also total."""
    lines = []
    for relation, combination in relations.items():
        names = (*combination, "total") if "antisymmetric" in combination else combination
        lines += [f'{name}("{relation}").\n' for name in names]
    return "".join(lines)
