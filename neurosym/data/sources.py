"""From a file, a folder or a frame to a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from neurosym.data.dataset import BETWEEN_CLASSES, UNSPLIT, Dataset, assemble
from neurosym.data.facts import COLUMNS, Triples, Vocabulary
from neurosym.data.formats.columns import Columns
from neurosym.data.formats.exports import separate_id_spaces
from neurosym.data.formats.folders import Source, pooling_notes, sources_in, unread_notes
from neurosym.data.formats.graphs import RDF_SUFFIXES, read_rdf
from neurosym.data.formats.headers import check_first_rows
from neurosym.data.formats.ontology import Ontology
from neurosym.data.formats.openke import OPENKE_FILE, read_openke
from neurosym.data.formats.published import read_atoms, read_matrix
from neurosym.data.formats.sheet import Sheet
from neurosym.data.formats.tabular import read_table, sheet_facts
from neurosym.errors import UserError
from neurosym.progress import part, progress, tracked
from neurosym.texts import plain_suffix, read_text

DECLARATIONS_FILE = "declarations.lp"
TAUGHT_FILE = "train_consequences.txt"


def read_path(path: Path, columns: Columns = None) -> Dataset:
    if not path.is_dir():
        return read_files(str(path), [path], columns)
    sources = sources_in(path)
    dataset = _read_sources(str(path), sources, columns)
    if (declarations := path / DECLARATIONS_FILE).is_file():
        dataset = replace(dataset, files=(*dataset.files, declarations), declarations=read_text(declarations))
    if (taught := path / TAUGHT_FILE).is_file():
        dataset = replace(dataset, files=(*dataset.files, taught), taught=_listed_in(taught, dataset.vocabulary))
    return replace(dataset, notes=(*dataset.notes, *pooling_notes(sources), *unread_notes(path, dataset.files)))


def _listed_in(path: Path, vocabulary: Vocabulary) -> Triples:
    rows = read_table(path, "subject,relation,object", True) if path.stat().st_size else pd.DataFrame(columns=COLUMNS)
    ids = vocabulary.encode(rows)
    return Triples(vocabulary, ids[(ids >= 0).all(axis=1)])


def read_files(name: str, files: Sequence[Path], columns: Columns = None) -> Dataset:
    return _read_sources(name, [Source(file, "facts") for file in files], columns)


def read_ontology(ontology: Ontology) -> Dataset:
    rows = [tuple(map(ontology.label, fact)) for triple in ontology.triples for fact in ontology.facts(*triple)]
    if not rows:
        cause = "holds no subclass, existential or disjointness axiom between named terms, and no fact of individuals."
        raise UserError(f"{ontology.file}: {cause} To use its axioms on other data, give it with --rules.")
    facts = pd.DataFrame(rows, columns=COLUMNS, dtype=str).drop_duplicates().assign(label=True)
    dataset = assemble(ontology.file, {UNSPLIT: facts})
    names = ontology.names([*dataset.vocabulary.entities, *dataset.vocabulary.relations])
    return replace(
        dataset, files=(Path(ontology.file),), names=names, declarations=BETWEEN_CLASSES if ontology.existential else ""
    )


def read_frame(frame: pd.DataFrame, columns: Columns = None) -> Dataset:
    if frame.empty:
        raise UserError("the frame holds no facts. Give it rows of a subject, a relation and an object.")
    facts = sheet_facts(Sheet.of_frame(frame, "the frame"), columns)
    check_first_rows([facts])
    separate_id_spaces([facts])
    return assemble("frame", {UNSPLIT: facts})


def _read_sources(name: str, sources: Sequence[Source], columns: Columns) -> Dataset:
    with progress("reading", measured=False):
        dataset = _parsed_sources(name, sources, columns)
    pa.default_memory_pool().release_unused()  # Arrow would keep what the text took, which is several times the ids
    return dataset


def _parsed_sources(name: str, sources: Sequence[Source], columns: Columns) -> Dataset:
    with part(0.4):
        frames = {
            source: _read_file(source.file, columns, source.label) for source in tracked(sources, _sizes(sources))
        }
    check_first_rows(list(frames.values()))
    separate_id_spaces(list(frames.values()))
    files = [source.file for source in sources]
    maps = dict.fromkeys(file for frame in frames.values() for file in frame.attrs.get("maps", ()))
    if any(source.part != "facts" for source in sources):
        return replace(_split_dataset(name, frames), files=(*files, *maps))
    return replace(assemble(name, {UNSPLIT: _concatenated(list(frames.values()), name)}), files=(*files, *maps))


def _sizes(sources: Sequence[Source]) -> list[int]:
    """A file that is missing gets its message when it is read."""
    return [source.file.stat().st_size if source.file.is_file() else 0 for source in sources]


def _read_file(path: Path, columns: Columns, default_label: bool) -> pd.DataFrame:
    if plain_suffix(path) in RDF_SUFFIXES:
        return read_rdf(path, default_label)
    if plain_suffix(path) == ".db":
        return read_atoms(path, default_label)
    if plain_suffix(path) == ".mat":
        return read_matrix(path)
    if OPENKE_FILE.fullmatch(path.name) and not columns:
        return read_openke(path)
    facts = read_table(path, columns, default_label)
    facts.attrs["file"] = str(path)
    return facts


def _split_dataset(name: str, frames: Mapping[Source, pd.DataFrame]) -> Dataset:
    """Neural LP and its heirs keep most training facts in `facts.txt`. Others keep all their facts there."""
    by_part: dict[str, list[Source]] = {"train": [], "valid": [], "test": [], "facts": []}
    for source in frames:
        by_part[source.part].append(source)
    notes = []
    for source in by_part.pop("facts"):
        held_out = (each for each in frames if each.part in ("valid", "test"))
        if leaked := next((each for each in held_out if _holds_most(frames[source], frames[each])), None):
            notes.append(f"{source.file.name} is not used, since it holds the {leaked.part} facts too.")
        else:
            by_part["train"].append(source)
            notes.append(f"{source.file.name} is read as training data.")
    if not by_part["train"]:
        mend = "Add one, such as train.txt, or give the path of a single file."
        raise UserError(" ".join([f"{name}: found {next(iter(frames)).file.name} but no train file.", *notes, mend]))
    parts = {
        kind: _concatenated([frames[source] for source in sources], sources[0].file)
        for kind, sources in by_part.items()
        if sources
    }
    dataset = assemble(name, parts)
    return replace(dataset, notes=(*notes, *dataset.notes))


def _holds_most(facts: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Of the true ones among `others`, or of the false ones. A few shared facts are ordinary overlap."""
    found = others[[*COLUMNS, "label"]].merge(facts[COLUMNS].drop_duplicates(), how="left", indicator=True)
    return bool(((found["_merge"] == "both").groupby(found["label"]).mean() > 0.5).any())


def _concatenated(frames: Sequence[pd.DataFrame], source: object) -> pd.DataFrame:
    notes = [note for frame in frames for note in frame.attrs.get("notes", ())]
    filled = [frame for frame in frames if len(frame)]
    if not filled:
        mend = "A fact is a row of a subject, a relation and an object."
        raise UserError(" ".join([f"{source}: holds no facts.", *notes, mend]))
    joined = pd.concat(filled, ignore_index=True)
    joined.attrs["notes"] = notes
    return joined
