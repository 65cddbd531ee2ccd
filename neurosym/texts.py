"""The one way in for text files."""

import gzip
import math
import zlib
from pathlib import Path

from neurosym.errors import Place, UserError

MOST_BYTES, LONGEST_LINE = 2 * 2**30, 4_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(
            f"{path}: holds over {MOST_BYTES >> 30} GB, which is the most for one file. Divide or sample it."
        )


def _bounded(path: Path, in_lines: bool) -> bytes:
    """Read piece by piece, so that a file past the limits is refused before it is in memory."""
    check_size(path, path.stat().st_size)
    pieces, size, unended = [], 0, 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while piece := file.read(LONGEST_LINE):
            pieces.append(piece)
            check_size(path, size := size + len(piece))
            ends = [end for end in (piece.find(b"\n"), piece.find(b"\r")) if end >= 0]
            if in_lines and unended + min(ends, default=len(piece)) > LONGEST_LINE:
                place = Place(str(path), 1 + sum(earlier.count(b"\n") for earlier in pieces[:-1]))
                raise UserError(
                    f"this line is longer than {LONGEST_LINE:,} bytes, which is the most. Is it a file of lines?", place
                )
            unended = len(piece) - 1 - max(piece.rfind(b"\n"), piece.rfind(b"\r")) + unended * (not ends)
    return b"".join(pieces)


def read_text(path: Path, in_lines: bool = True) -> str:
    """The text of a file, gzipped or not, with `\\n` line ends."""
    from charset_normalizer import from_bytes

    try:
        raw = _bounded(path, in_lines)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    # Labels are not prose, so the library's judgement of how natural a reading looks is switched off.
    readings = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise UserError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 text.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def plain_suffix(path: Path) -> str:
    """The suffix that tells the format: `.txt` for `train.TXT.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
