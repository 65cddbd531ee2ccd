"""Data sets by name, path or frame."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
import pandas as pd

from neurosym.data.audit import inverse_leakage
from neurosym.data.dataset import UNSPLIT, Dataset, assemble
from neurosym.data.downloads import DOWNLOADS, downloaded, published_matrices
from neurosym.data.families import FAMILY_FILE, FAMILY_RULES, MAIN_RELATIONS
from neurosym.data.formats.columns import Columns
from neurosym.data.formats.folders import RESULT_FILES
from neurosym.data.formats.graphs import edge_frame
from neurosym.data.formats.names import gives_names_and_types
from neurosym.data.formats.ontology import Ontology, ontology_in
from neurosym.data.formats.published import write_atoms
from neurosym.data.formats.writing import write_facts
from neurosym.data.groups import entity_groups
from neurosym.data.properties import COMBINATIONS, JOINT, Combination, declare, published_combination
from neurosym.data.sources import DECLARATIONS_FILE, read_frame, read_ontology, read_path
from neurosym.data.types import Types, TypeSource
from neurosym.errors import UserError, count, unknown
from neurosym.rules.importers.owl import own_rules
from neurosym.settings import Splitting, check_settings
from neurosym.storage.files import PathLike, write_text
from neurosym.storage.outputs import output_folder
from neurosym.synthetic.families import FamilyShape, generate_families
from neurosym.synthetic.properties import ENTITIES, generate_relation
from neurosym.texts import read_text

if TYPE_CHECKING:
    from networkx import Graph

Data: TypeAlias = Union[PathLike, pd.DataFrame, "Graph[Any]", Dataset]

_PUBLISHED = "/published"
_GENERATED = ".generated"  # the checksums of the files that `data generate` or `data split` wrote
_PROPERTIES: dict[str, tuple[Combination, ...]] = {f"properties/{'-'.join(c)}": (c,) for c in COMBINATIONS}
_PROPERTIES["properties/joint"] = JOINT


def list_data() -> pd.DataFrame:
    """The built-in data sets."""
    rows = [("families", "generated", "Five families of 23, with 17 kinship relations")]
    for name, relations in _PROPERTIES.items():
        what = f"One {', '.join(relations[0])} relation" if len(relations) == 1 else "The first five together"
        rows.append((name, "generated", what))
    rows.append((f"properties/NAME{_PUBLISHED}", "downloaded", "The paper's own matrices for any name above"))
    rows += [(name, "downloaded", f"By {download.credit}") for name, download in DOWNLOADS.items()]
    return pd.DataFrame(rows, columns=["name", "source", "description"])


def load_data(data: Data, columns: Columns = None, *, types: TypeSource | None = None) -> Dataset:
    """A data set from a built-in name, a file, a folder, a frame or a networkx graph. A path comes before a name.

    `columns` are those of the subject, the relation, the object and perhaps the label, where their names do not tell.
    `types` gives the entities their types: a file, a frame or a dictionary.
    """
    if types is not None:
        return _with_types(load_data(data, columns), types)
    if columns and not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise UserError("columns can only be chosen in a file or a frame. Leave out --columns for this data.")
    if isinstance(data, Dataset):
        return data
    if isinstance(data, pd.DataFrame):
        return read_frame(data, columns)
    if not isinstance(data, str | os.PathLike):
        if not hasattr(data, "is_multigraph"):
            raise UserError(
                f"a {type(data).__name__} cannot be read as data. "
                "Give a built-in name, a path, a frame or a networkx graph."
            )
        return replace(read_frame(edge_frame(data)), name="graph")
    arguments = [str(data)]
    if columns:
        arguments += ["--columns", columns if isinstance(columns, str) else ",".join(map(str, columns))]
    return replace(_named(str(data), columns), arguments=tuple(arguments))


def _with_types(dataset: Dataset, source: TypeSource) -> Dataset:
    entities = dataset.vocabulary.entities
    types = Types.of(source, entities)
    dataset = replace(dataset, types=types)
    if len(untyped := entities[~entities.isin([entity for entity, _ in types.pairs])]):
        subject = count(len(untyped), "entity has", "entities have")
        note = f'{subject} no type, such as "{untyped[0]}". Such an entity fits every relation.'
        dataset = replace(dataset, notes=(*dataset.notes, note))
    if isinstance(source, str | os.PathLike):
        dataset = replace(dataset, files=(*dataset.files, Path(source)))
    return dataset


def names_and_types(names: Any, types: Any, labels: Collection[str]) -> tuple[Any, Any]:
    """The two arguments, where a file that gives both stands in for the one that is missing."""
    given = types if names is None else names
    is_alone = (names is None or types is None) and isinstance(given, str | os.PathLike)
    return (given, given) if is_alone and gives_names_and_types(Path(given), set(labels)) else (names, types)


def _named(name: str, columns: Columns) -> Dataset:
    if ontology := ontology_in(Path(name)):
        return _with_axioms(read_ontology(ontology), ontology)
    if name and Path(name).exists() and not (name.lower() in set(list_data()["name"]) and _holds_no_data(Path(name))):
        return _with_own_rules(read_path(Path(name), columns))
    if name.lower() in DOWNLOADS:
        return _with_own_rules(downloaded(name.lower()))
    if name.endswith(_PUBLISHED) and name.removesuffix(_PUBLISHED) in _PROPERTIES:
        return _with_own_rules(published_matrices(name, _PROPERTIES[name.removesuffix(_PUBLISHED)]))
    if name == "families":
        return replace(assemble(name, {UNSPLIT: pd.concat(generate_families(FamilyShape(), 0))}), rules=FAMILY_RULES)
    if name in _PROPERTIES:
        facts, declarations = _relations(name, ENTITIES, 0)
        return _with_properties(assemble(name, {UNSPLIT: facts}), declarations)
    hint = unknown("data set", name, list_data()["name"]).partition(" Choose from")[0]
    raise UserError(f"{hint} No file or folder has that name either. `neurosym data list` shows the built-in ones.")


def _with_own_rules(dataset: Dataset) -> Dataset:
    """The files of the paper's families and matrices are known by their names."""
    if any(file.name == DECLARATIONS_FILE for file in dataset.files):
        return _with_properties(dataset, dataset.declarations)
    if all(FAMILY_FILE.fullmatch(file.name) for file in dataset.files):
        return replace(dataset, rules=FAMILY_RULES)
    stems = [file.stem for file in dataset.files if file.suffix == ".mat"]
    if matrices := {stem: found for stem in stems if (found := published_combination(stem))}:
        return _with_properties(dataset, declare(matrices))
    return dataset


def _with_axioms(dataset: Dataset, ontology: Ontology) -> Dataset:
    declarations, notes = own_rules(ontology, dataset.vocabulary)
    rules = ("properties",) if declarations else ()
    declarations = dataset.declarations + declarations
    return replace(dataset, rules=rules, declarations=declarations, notes=(*dataset.notes, *notes))


def _with_properties(dataset: Dataset, declarations: str) -> Dataset:
    return replace(dataset, rules=("properties",), declarations=declarations, paper_batches=10)


def _holds_no_data(folder: Path) -> bool:
    """As after `train umls --out umls`, or during it."""
    is_result = any((folder / file).exists() for file in RESULT_FILES)
    return folder.is_dir() and (is_result or not any(path.is_file() for path in folder.rglob("[!.]*")))


def _relations(name: str, entities: int, seed: int) -> tuple[pd.DataFrame, str]:
    facts = pd.concat([generate_relation(combination, entities, seed) for combination in _PROPERTIES[name]])
    return facts, declare({"_".join(combination): combination for combination in _PROPERTIES[name]})


def generate_data(
    name: str,
    out: PathLike,
    *,
    shape: FamilyShape | None = None,
    entities: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Dataset:
    """Write a generated data set to a folder. `shape` is for families, and `entities` for properties."""
    folder = Path(out)
    check_settings(seed)
    if name != "families" and name not in _PROPERTIES:
        raise UserError(unknown("generator", name, ["families", *_PROPERTIES]))
    if entities is not None if name == "families" else shape is not None:
        raise UserError(
            "--families, --generations and --children are only for families, and --entities is only for properties. "
            f"Leave out those that do not apply to {name}."
        )
    with data_folder(folder, overwrite, FAMILY_FILE.fullmatch) as scratch:
        if name == "families":
            _write_families(shape or FamilyShape(), seed, scratch)
        else:
            facts, declarations = _relations(name, ENTITIES if entities is None else entities, seed)
            write_facts(facts, scratch / "facts.tsv")
            write_text(scratch / DECLARATIONS_FILE, declarations)
        dataset = _with_own_rules(read_path(scratch))
    return replace(dataset, name=str(folder), files=tuple(folder / file.name for file in dataset.files), first_seen={})


@contextmanager
def data_folder(
    folder: Path, overwrite: bool, belongs: Callable[[str], object], inputs: Sequence[Path] = ()
) -> Iterator[Path]:
    """A scratch folder whose files replace the data that was written here before.

    Someone else's file whose name `belongs` to such data is in the way, since it would be read with the new ones.
    """
    with output_folder(folder) as output:
        assert output
        output.check_free(overwrite)
        output.earlier = _generated_files(folder)
        output.protect([file.name for file in folder.iterdir() if belongs(file.name)], inputs)
        with output.replacing() as scratch:
            yield scratch
            write_text(scratch / _GENERATED, "".join(f"{_checksum(file)}\n" for file in sorted(scratch.iterdir())))
            output.protect([file.name for file in scratch.iterdir()], inputs)


def _write_families(shape: FamilyShape, seed: int, folder: Path) -> None:
    for number, family in enumerate(generate_families(shape, seed), start=1):
        main = family["relation"].isin(MAIN_RELATIONS)
        write_atoms(family[main], folder / f"family_{number}_4main.db")
        write_atoms(family[~main], folder / f"family_{number}_13other.db")


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return f"{hashlib.file_digest(content, 'sha256').hexdigest()}  {file.name}"


def _generated_files(folder: Path) -> set[Path]:
    """What an earlier command left, unless it has been edited since."""
    if not (listing := folder / _GENERATED).is_file():
        return set()
    lines = read_text(listing).splitlines()
    names = {line.partition("  ")[2] for line in lines}
    return {listing, *(file for file in folder.iterdir() if file.name in names and _checksum(file) in lines)}


@dataclass(frozen=True, eq=False)
class DataInfo:
    name: str
    entities: int
    groups: int
    """Sets of entities that no fact links to each other."""
    parts: pd.DataFrame
    """Facts in each part: true, false, and with an entity that train lacks."""
    relations: pd.DataFrame
    rules: tuple[str, ...]
    notes: tuple[str, ...]
    """Duplicates, contradictions and overlap between the parts."""
    leakage: pd.DataFrame | None
    """For split data, the test facts that train gives away backwards."""


def data_info(data: Data, *, split: Splitting | None = None, seed: int = 0) -> DataInfo:
    """Counts for a data set as it is or, with `split`, as `compare` would split it."""
    check_settings(seed, split=split)
    dataset = load_data(data)
    parts = dataset.split(split, seed).parts() if split else dataset.parts
    facts, names = dataset.facts, dataset.vocabulary.relations
    table = pd.DataFrame({"part": list(parts), "facts": [len(part) for part in parts.values()]})
    table["true"] = [int(part.labels.sum()) for part in parts.values()]
    table["false"] = table["facts"] - table["true"]
    if "train" in parts:
        table["unseen entity"] = [int(part.with_entity_outside(parts["train"]).sum()) for part in parts.values()]
    by_relation = {
        kind: np.bincount(facts.relations[facts.labels == label], minlength=len(names))
        for kind, label in (("true", True), ("false", False))
    }
    return DataInfo(
        name=dataset.name,
        entities=len(dataset.vocabulary.entities),
        groups=int(entity_groups(facts).max()) + 1,
        parts=table,
        relations=pd.DataFrame({"relation": names, **by_relation}),
        rules=dataset.rules,
        notes=dataset.notes,
        leakage=inverse_leakage(parts["train"], parts["test"]) if "test" in parts else None,
    )
