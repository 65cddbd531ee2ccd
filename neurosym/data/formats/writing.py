"""Tables and facts as files, in the format of their suffix. Labels stay text in each."""

import csv
import re
from pathlib import Path

import pandas as pd
from pandas.api.types import infer_dtype

from neurosym.data.facts import COLUMNS
from neurosym.errors import UserError
from neurosym.storage.files import replacing, write_text
from neurosym.texts import plain_suffix

TABLE_SUFFIXES = (".tsv", ".csv", ".xlsx", ".parquet")
MOST_ROWS_IN_A_SHEET, MOST_COLUMNS_IN_A_SHEET, LONGEST_CELL = 2**20, 2**14, 32_767

_OTHER_FORMATS = re.compile(
    r"\.(json|jsonl|ndjson|xls|ods|nt|ttl|rdf|owl|obo|xml|db|mat|html?|md|tex|pdf|png"
    r"|zip|tar|tgz|bz2|xz|zst|pkl|npy|npz|feather|arrow|h5)"
)
_FORMULA = r"^('*(?:[=+@\t\r]|-(?!\d+(?:\.\d+)?$)))"  # a negative number is harmless
_UNQUOTABLE = re.compile(r'".*"$|#( |$)')  # the reader would take it for a quoted cell or a remark


def check_suffix(path: Path, text_suffix: str = ".tsv") -> None:
    """Refuse the suffix of a format that is not written. One that names no format gets text."""
    suffix = plain_suffix(path)
    is_packed_table = suffix in (".xlsx", ".parquet") and path.suffix.lower() == ".gz"
    if _OTHER_FORMATS.fullmatch(suffix) or is_packed_table or (suffix == ".lp" and text_suffix != ".lp"):
        choices = ", ".join(dict.fromkeys((text_suffix, *TABLE_SUFFIXES)))
        raise UserError(f"{path}: this format is not written. End the name with one of {choices}.")


def write_facts(facts: pd.DataFrame, path: Path) -> None:
    """With the label 1 or -1. Tab-separated text has no header."""
    table = facts[COLUMNS].assign(label=facts["label"].map({True: 1, False: -1}).astype(int))
    write_table(table, path, header=plain_suffix(path) in TABLE_SUFFIXES[1:])


def write_table(table: pd.DataFrame, path: Path, header: bool = True) -> None:
    match plain_suffix(path):
        case ".csv":
            write_text(path, inert_csv(table, quoted=True))
        case ".parquet":
            with replacing(path) as scratch:
                table.to_parquet(scratch, index=False)
        case ".xlsx":
            _write_workbook(table, path)
        case _:
            write_text(path, ("\t".join(table.columns) + "\n" if header else "") + _tab_separated(table))


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if infer_dtype(table[name]) == "string"]


def inert_csv(table: pd.DataFrame, quoted: bool = False) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    inert = {name: table[name].str.replace(_FORMULA, r"'\1", regex=True) for name in _text_columns(table)}
    return table.assign(**inert).to_csv(
        index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL
    )


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    if len(table) >= MOST_ROWS_IN_A_SHEET:
        raise UserError(f"{path}: {len(table):,} rows do not fit in a worksheet. Write .parquet or .csv instead.")
    if (width := len(table.columns)) > MOST_COLUMNS_IN_A_SHEET:
        raise UserError(f"{path}: {width:,} columns do not fit in a worksheet. Write .parquet or .csv instead.")
    if any(table[name].str.len().max() > LONGEST_CELL for name in _text_columns(table)):
        raise UserError(f"{path}: a cell holds at most {LONGEST_CELL:,} characters. Write .parquet or .csv instead.")
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with replacing(path) as scratch:
        book = Workbook(scratch, {"constant_memory": True, "tmpdir": scratch.parent, "nan_inf_to_errors": True})
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula or a link
        rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
        for number, row in enumerate([list(table.columns), *rows]):
            sheet.write_row(number, 0, row)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _tab_separated(table: pd.DataFrame) -> str:
    columns = []
    for _, column in table.items():
        cells = column.astype(str).mask(column.isna(), "")
        awkward = cells.str.contains(r'^["#]|[\t\n]')
        columns.append(cells.mask(awkward, cells[awkward].map(_cell)) if awkward.any() else cells)
    rows = zip(*(cells.tolist() for cells in columns), strict=True)
    return "".join("\t".join(row) + "\n" for row in rows)


def _cell(label: str) -> str:
    if "\t" in label or "\n" in label:
        raise UserError(
            f"{label!r} holds a tab or line break, which a tab-separated file cannot hold. Write .parquet instead."
        )
    return '"' + label.replace('"', '""') + '"' if _UNQUOTABLE.match(label) else label
