"""Which reader a file goes to, told from the options, its name and its first lines."""

import re

from stream_miner.errors import InputError
from stream_miner.files.csv_rows import Row
from stream_miner.files.dialect import DELIMITERS
from stream_miner.files.headers import looks_like_table
from stream_miner.files.notes import COMMENT
from stream_miner.files.source import Source, suffix_of
from stream_miner.settings.files import FileSettings

_LAYOUTS = {
    **dict.fromkeys((".dat", ".txt"), "lines"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "events"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "rows"),
}
_JSON = re.compile(r'[\s\[]*\{\s*("[^"]*"\s*:|$)|\[\s*\[["\d]')
_LISTED = re.compile(r"""[\[{(].*[\]})],?|.*(^|\s)"\w.*""")  # or quoted, as R writes words
_OTHER_FORMATS = {
    r"@(?i:relation|attribute)\s.*": "this is Weka's ARFF: have Weka save it as CSV",
    r"@(ITEM=|CONVERTED_FROM).*": (
        "this is SPMF's format with names for the items. To read their numbers, give --comment @"
    ),
    r"(\d+ )+\d+ ?:-?[\d.]+:(-?[\d.]+ )+-?[\d.]+(:\d+)?": (
        "this is SPMF's format with utilities: keep what is before the colon, with cut -d: -f1"
    ),
    r"\A<(?i:\?xml|!doctype html|html|table)[\s>].*": "this is HTML or XML: save it as CSV",
    r".*\x00.?\x00.*": "this is not text, or needs --encoding utf-16-le or utf-16-be",
}
_SEQUENCES = {
    r"[\d<> ]+( -1 [\d<> ]+)* -1 -2": (
        "this is SPMF's format of sequences. To read each as a basket, give "
        "--ignore-items=-1 --ignore-items=-2"
    )
}


def format_of(source: Source, settings: FileSettings) -> str:
    """`events`, `lines`, `rows` for a CSV, or `text` for a .txt that has rows of cells."""
    named = "events" if source.name == "standard input" else _LAYOUTS.get(suffix_of(source.name))
    is_grouped = bool(settings.basket or settings.grouped_by_time)
    has_cells = is_grouped or bool(settings.delimiter) or (settings.no_header and named != "lines")
    may_have_rows = settings.layout or (has_cells and source.name == "standard input")
    if settings.layout == "events" or (named == "events" and not may_have_rows):
        return "events"
    lines = _data_lines(source, settings)
    if not settings.layout and _JSON.match("".join(lines[:3])):
        return "events"
    if not source.has_only_numbers:
        _refuse_other_formats(lines, settings)
    by_number = any(map(str.isdecimal, settings.non_item_columns))
    has_columns = has_cells or by_number or settings.items or settings.fields
    if settings.layout == "lines":
        return "text" if is_grouped else "lines"
    if named == "lines":
        return "text" if settings.layout or has_columns or _has_rows(source, lines) else "lines"
    if not (named or settings.layout or has_columns):
        raise InputError(
            "the name does not tell the layout: end it in .csv, .jsonl or .dat, or give --layout"
        )
    return "rows"


def _data_lines(source: Source, settings: FileSettings) -> list[str]:
    """The first lines that are not blank, passed over or comments."""
    marker = settings.comment_marker
    lines = filter(None, map(str.strip, source.head[settings.skip_lines :]))
    return [
        line for line in lines if not (line.startswith(marker) if marker else COMMENT.match(line))
    ]


def _refuse_other_formats(lines: list[str], settings: FileSettings) -> None:
    head = "\n".join(line[:2000] for line in lines[:20])
    takes_sequences = "-1" in map(str, settings.ignore_items)
    for pattern, message in (_OTHER_FORMATS | ({} if takes_sequences else _SEQUENCES)).items():
        if re.search(f"^(?:{pattern})$", head, re.MULTILINE):
            raise InputError(message)


def _has_rows(source: Source, lines: list[str]) -> bool:
    """Whether something other than spaces separates the items of a .txt, or it is a table."""
    if source.has_only_numbers:
        return False
    is_txt = suffix_of(source.name) == ".txt"  # a .dat is FIMI's layout, whatever its items hold
    words = [Row(number, line.split()) for number, line in enumerate(lines)]
    is_listed = 2 * sum(bool(_LISTED.fullmatch(line)) for line in lines) > len(lines)
    if is_txt and (is_listed or (len(words) > 2 and looks_like_table(words, by_numbers_only=True))):
        return True
    sign = max(DELIMITERS, key=lambda sign: sum(sign in line for line in lines))
    with_sign = [line for line in lines if sign in line]
    spaced = sum(" " in line and sign not in line for line in lines)
    if not with_sign:
        return False
    if sign == "\t" and not any(" " in line and re.search(r"[^\W\d]", line) for line in lines):
        return False  # tabs and spaces then give the same items
    # As in `1|red 2|blue`, where the sign is a part of every item.
    is_in_words = 2 * sum(" " in line for line in with_sign) > len(with_sign) and all(
        sign in word.strip(sign) for row in words for word in row.cells
    )
    # Tabs that never share a line with spaces may be no more than wider spaces, so they lose a tie.
    loses_tie = sign == "\t" and not any(" " in line for line in with_sign)
    if is_txt and len(with_sign) >= spaced + loses_tie and not is_in_words:
        if any(re.search(r"\w \w", line) for line in lines):
            source.notice(f"splitting at {sign!r}. To split at spaces, give --layout lines")
        return True
    source.notice(f"splitting at spaces. To split at {sign!r}, give --layout baskets")
    return False
