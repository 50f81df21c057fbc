"""Texts that a person would take for the same."""

from unicodedata import normalize


def folded(text: str) -> str:
    """In one case and one Unicode form, with single spaces."""
    return " ".join(normalize("NFKC", text).casefold().split())
