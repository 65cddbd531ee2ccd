"""The one way in for text files."""

import codecs
import gzip
import zlib
from pathlib import Path

import webencodings

from neurosym.errors import Place, UserError

MOST_BYTES, LONGEST_LINE = 2 * 2**30, 4_000_000


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8. The five that Windows-1252 lacks become NUL, which no text holds."""
    assert isinstance(error, UnicodeDecodeError)
    return codecs.charmap_decode(error.object[error.start : error.end], "strict", _WINDOWS_1252)[0], error.end


_WINDOWS_1252 = bytes(range(256)).decode("cp1252", "replace").replace("\ufffd", "\0")
codecs.register_error("neurosym.windows-1252", _as_windows_1252)


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        cause = f"holds over {MOST_BYTES >> 30} GB, which is the most for one file."
        raise UserError(f"{path}: {cause} Divide or sample it.")


def _bounded(path: Path, in_lines: bool) -> bytes:
    """Read piece by piece, so that a file past the limits is refused before it is in memory."""
    check_size(path, path.stat().st_size)
    pieces = []
    size = unended = 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while piece := file.read(LONGEST_LINE):
            pieces.append(piece)
            check_size(path, size := size + len(piece))
            ends = [end for end in (piece.find(b"\n"), piece.find(b"\r")) if end >= 0]
            if in_lines and unended + min(ends, default=len(piece)) > LONGEST_LINE:
                place = Place(str(path), 1 + sum(earlier.count(b"\n") for earlier in pieces[:-1]))
                cause = f"this line is longer than {LONGEST_LINE:,} bytes, which is the most."
                raise UserError(f"{cause} Give a file with one fact or rule on each line.", place)
            if ends:
                unended = len(piece) - 1 - max(piece.rfind(b"\n"), piece.rfind(b"\r"))
            else:
                unended += len(piece)
    return b"".join(pieces)


def read_text(path: Path, in_lines: bool = True) -> str:
    """The text of a file, gzipped or not, with `\\n` line ends."""
    try:
        raw = _bounded(path, in_lines)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    text: str = webencodings.decode(raw, "utf-8", "neurosym.windows-1252")[0]  # it heeds a byte order mark
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (position := text.find("\0")) >= 0:
        place = Place(str(path), 1 + text.count("\n", 0, position))
        raise UserError("this is not text in UTF-8, UTF-16 or Windows-1252. Save the file as UTF-8 text.", place)
    return text


def plain_suffix(path: Path) -> str:
    """The suffix that tells the format: `.txt` for `train.TXT.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
