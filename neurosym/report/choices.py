"""The choices that a model's record holds, in words."""

from collections.abc import Iterator

from neurosym.storage.records import Choices

_TITLES = {
    "base": "embedding",
    "lambda": "penalty λ",
    "regime": "method",
    "relation_prediction": "weight of relation prediction",
    "rule_weight": "weight of a taught fact",
    "layers": "longest path",
    "steps": "training steps",
    "fading": "weight of each further rule",
    "popularity": "weight of popularity",
    "merged": "similar rules count once",
    "avoids_links": "pairs linked in train come last",
    "valid_mrr": "validation MRR",
    "valid_ap": "validation AP",
    "seconds": "seconds of training",
}
_METHODS = {
    "blocks": "logistic loss on true and false facts, in dense blocks",
    "minibatches": "logistic loss on true and false facts, in minibatches",
    "Algorithm 1": "Algorithm 1 of Trouillon et al.",
    "one against all": "each fact is ranked against every entity",
    "shared negatives": "each fact is ranked against a sample of the entities",
    "hidden facts": "facts of train are hidden in turn, and predicted from the others",
    "mined": "rules mined from train",
    "blend": "a blend of an embedding, mined rules and paths",
    "its own": "the model's own",
}


def choice_lines(choices: Choices) -> Iterator[str]:
    """One to a line, since a recipe's name may hold commas. Those of a user's own model keep their names."""
    shown = {title_of_choice(key): worded(key, value) for key, value in choices.items() if value is not None}
    width = max(map(len, shown), default=0)
    return (f"  {title:<{width}}  {text}" for title, text in shown.items())


def title_of_choice(key: str) -> str:
    return _TITLES.get(key, key.replace("_", " "))


def worded(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.1f}" if key == "seconds" else f"{value:.4g}"
    return _METHODS.get(str(value), str(value)) if key == "regime" else str(value)
