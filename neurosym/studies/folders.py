"""The folder of a comparison or a transfer: run.json, and a Parquet file for each table."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from neurosym.data.formats.names import read_names
from neurosym.errors import UserError
from neurosym.progress import progress, tracked
from neurosym.report.reportable import Reportable
from neurosym.storage.files import PathLike, current
from neurosym.storage.manifests import REPORT_FILE
from neurosym.storage.migrations import RUN_FILE, has_table
from neurosym.storage.records import read_record, write_record

Names = PathLike | Mapping[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class RunFolder(Reportable):
    KIND: ClassVar[str]
    RECORD: ClassVar[type]
    record: Any
    metrics: pd.DataFrame
    facts: pd.DataFrame
    names: pd.DataFrame

    @classmethod
    def file_names(cls) -> list[str]:
        return [RUN_FILE, REPORT_FILE, *(f"{table.name}.parquet" for table in fields(cls)[1:])]

    def write(self, folder: Path) -> None:
        """Into a scratch folder, and as the owner of the files that are there already."""
        tables = {table.name: getattr(self, table.name) for table in fields(self)[1:]}
        with progress("writing", measured=False):
            for name in tracked(list(tables), (table.size for table in tables.values())):
                tables[name].to_parquet(folder / f"{name}.parquet", index=False)
        self.record["files"] = sorted(file.name for file in folder.iterdir() if file.is_file())
        write_record(folder / RUN_FILE, self.record)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        record: Any = read_record(Path(folder) / RUN_FILE, cls.KIND, cls.RECORD)
        tables = (
            _table(Path(folder) / f"{table.name}.parquet") if has_table(record, table.name) else pd.DataFrame()
            for table in fields(cls)[1:]
        )
        return cls(record, *tables)

    @property
    def models(self) -> list[str]:
        return list(self.record["models"])

    def paths(self) -> Iterable[str]:
        record = self.record
        named = [record["data"]["name"], (record.get("target") or {}).get("name"), *record["rules"]["files"]]
        named += [model.get(key) for model in record["models"].values() for key in ("from", "regime")]
        return filter(None, [*named, record["training"]["rule_file"]])


def _table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(current(path))
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: missing, cut short or damaged. Copy the folder again, or make it anew.") from error


def with_overall(table: pd.DataFrame, overall: pd.Series) -> pd.DataFrame:
    index = pd.Index([*table.index, None], dtype=object, name="relation")
    return pd.DataFrame([*table.to_numpy(), overall[table.columns].to_numpy()], index, list(table.columns))


def names_table(names: Names | None, labels: Collection[str]) -> pd.DataFrame:
    found = {} if names is None else names if isinstance(names, Mapping) else read_names(Path(names), set(labels))
    return pd.DataFrame({"label": list(found), "name": list(found.values())}, dtype=str)


def files_among(*sources: object) -> list[Path]:
    """Those that are paths, where an argument may also be a frame, a dictionary or None."""
    return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
