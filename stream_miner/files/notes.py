"""Lines that hold no basket: skipped lines, comments, and a header or a total beside baskets.

They are made blank, not removed, so that the other lines keep their numbers.
"""

import re
from collections.abc import Iterable, Iterator

from stream_miner.files.source import Source
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import NONE

# Only with a space after it: `#1001` is an order, and `#2 pencil` is an item. Or Markdown's fence.
COMMENT = re.compile(r"(?:[ \t]*[#%]+(?:[ \t]|[-=]{3}|$)|```\w*$)")
_COLUMN_NAME = re.compile(
    r"(?:item|product|article|basket|transaction|order|itemset|sku)(?:s|\(s\))?"
    r"(?:[ _]?(?:list|id|name))?(?:[ _.]?\d+)?|t?id|(?:v|x|_c|col|column)[ _.]?\d+",
    re.IGNORECASE,
)
TOTAL = r"(?i:(?:grand )?totals?|sum):?"
_LAST_TOTAL = re.compile(rf'(?<![^\r\n]) *("?{TOTAL})(?![^\s,;|"])([^\r\n]*)[\s,;|]*\Z'.encode())
_LONGEST_TOTAL = 1000  # bytes
_SUMS = re.compile(r"[\W_]*\d[\W\d]*")
_GAP = r"""[\s,;|"']"""
_HEADER = re.compile(rf"{_GAP}*+(?:(?:{_COLUMN_NAME.pattern})(?:{_GAP}++|$))++", re.IGNORECASE)


def without_skipped(blocks: Iterable[bytes], settings: FileSettings) -> Iterator[bytes]:
    """Apply --skip-lines and --comment to blocks of whole lines."""
    left = settings.skip_lines
    for block in blocks:
        if left:
            lines = block.splitlines(keepends=True)
            skipped = min(left, len(lines))
            block, left = b"".join([b"\n" * skipped, *lines[skipped:]]), left - skipped
        if marker := settings.comment_marker:
            block = _blanked(block, rf"[ \t]*{re.escape(marker)}.*")
        yield block


def without_comments(
    blocks: Iterable[bytes], source: Source, settings: FileSettings
) -> Iterator[bytes]:
    """For a file with one basket a line. Among nothing but numbers, a comment needs no space."""
    others = (line for line in source.head if not line.startswith(("#", "%")))
    are_numbers = source.has_only_numbers or "".join("".join(others).split()).isdecimal()
    pattern, is_told = r"[#%].*" if are_numbers else COMMENT.pattern + ".*", False
    for block in blocks:
        if not settings.comment and any(mark in block for mark in b"#%`"):
            block, whole = _blanked(block, pattern), block
            if not is_told and block.split() != whole.split():
                is_told = True
                tell_of_comments(source)
        yield block


def tell_of_comments(source: Source) -> None:
    source.notice("leaving out comments, which start with # or %. To keep them: --comment none")


def without_header(
    blocks: Iterable[bytes], source: Source, settings: FileSettings
) -> Iterator[bytes]:
    """Leave out a header such as `items` or `V1,V2`, wherever joined exports repeat it."""
    if settings.no_header or source.has_only_numbers:
        return iter(blocks)
    skipped, rest = source.head[: settings.skip_lines], source.head[settings.skip_lines :]
    first, *others = [line for line in rest if line.strip() and not COMMENT.match(line)] or [""]
    if _is_header(first, others):
        source.notice(f"leaving out the header {first[:40]!r}. If it is a basket: --no-header")
        skipped = [*skipped, first]
    elif not any(_is_header(line, [first, *others]) for line in skipped):
        return iter(blocks)
    repeats = "|".join(re.escape(line) for line in skipped if line.strip())
    return (_blanked(block, repeats) for block in blocks)


def without_total(
    blocks: Iterable[bytes], source: Source, settings: FileSettings
) -> Iterator[bytes]:
    """Leave out a last line such as `Total,12`. One that may as well be a basket draws a notice."""
    if settings.comment == NONE:
        yield from blocks
        return
    held, word = b"", ""
    for block in blocks:
        block, held, word = held + block, b"", ""
        if last := _LAST_TOTAL.search(block, max(len(block) - _LONGEST_TOTAL, 0)):
            word, rest = last[1].decode(), last[2].decode()
            uses = [line.strip() for line in source.head if word.strip('":') in line]
            # The head's last line may be cut short.
            is_only_use = len(uses) <= 1 and all(map((word + rest).startswith, uses))
            if not all(line.startswith(word) for line in uses):
                word = ""  # it is an item of other baskets
            elif is_only_use and _SUMS.fullmatch(rest):
                block, held = block[: last.start()], last[0]  # until it is known to be the last
        yield block
    if held:
        source.notice("leaving out the last line, a total. If it is a basket: --comment none")
    elif word:
        source.notice(f"reading the last line as a basket. If it is a total: --comment {word!r}")


def _is_header(line: str, below: list[str]) -> bool:
    others = [each for each in below if each != line]
    numbers = re.split(r"[,;\t|]", line)
    if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):  # pandas' names
        return bool(others) and not any(
            re.search(r"(^|[,;\t|])\d+($|[,;\t|])", each) for each in others
        )
    if not others or not _HEADER.fullmatch(line):
        return False
    # Items may themselves be named item1 or basket.
    stems = {re.sub(r"\d+", r"\\d+", re.escape(name)) for name in _COLUMN_NAME.findall(line)}
    return not re.search(rf"(?<!\w)({'|'.join(stems)})(?!\w)", "\n".join(others))


def _blanked(block: bytes, line: str) -> bytes:
    block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return re.sub(f"(?m)^(?:{line})$".encode(), b"", block)
