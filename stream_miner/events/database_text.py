"""Shortens keys and items that a database would refuse. One refused record stops a sink."""

from hashlib import sha256

# PostgreSQL's text has no NUL, and its index takes 2,704 bytes for a whole primary key.
LONGEST_TEXT = 1000  # bytes
DIGEST_MARK = "#sha256:"
_KEPT_CHARACTERS = 200


def database_text(text: str) -> str:
    """The text itself if it fits, or else its beginning and its digest.

    A text that contains DIGEST_MARK is replaced too, so no two texts give the same result.
    """
    utf8 = text.encode()
    if len(utf8) <= LONGEST_TEXT and "\0" not in text and DIGEST_MARK not in text:
        return text
    beginning = text[:_KEPT_CHARACTERS].replace("\0", "\N{REPLACEMENT CHARACTER}")
    return beginning + DIGEST_MARK + sha256(utf8).hexdigest()
