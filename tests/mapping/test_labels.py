import numpy as np
import pytest

from stream_miner.columns.labels import hash_values, labels_of
from stream_miner.errors import InputError


def digits(*columns):
    hashes = hash_values(*columns)
    return [f"{low:016x}{high:016x}" for low, high in zip(hashes.low, hashes.high, strict=True)]


def test_the_hash_is_murmur3_and_never_changes():
    assert digits(["hello", "The quick brown fox jumps over the lazy dog"]) == [
        "cbd8a7b341bd9b025b1e906a48ae1d19",
        "e34bbc7bbc071b6c7a433ca9c49a9347",
    ]
    assert digits([7, ["A-1", 2], True]) == [
        "dcbcac4d02a3511a54217ec817a0fddb",
        "555b30f431d6ec21bb4154b74a4400ae",
        "f85e1fcc6e2db35dc243338a26e6eb16",
    ]


@pytest.mark.parametrize(
    "same",
    [
        [7, 7.0, "7", " 7\n", np.int8(7), [7], ("7",)],
        [0, "0", -0.0],
        [-5, "-5"],
        [2**63 - 1, str(2**63 - 1)],
        [10**30, str(10**30)],
        [True, "true"],
        ["щи", "\u00a0щи", "щи\u3000", "щи\u2003"],
        ["x" * 1024, "x" * 1024 + " "],
        ["x" * 5000, " " + "x" * 5000],
    ],
)
def test_values_with_one_text_are_one(same):
    assert len(set(digits(same))) == 1
    assert not hash_values(same).missing.any()


def test_columns_are_hashed_as_the_list_of_their_values():
    rows = [["ab", "c"], ["a", "bc"], [1, 23], [12, 3.0], ["x" * 1020, 10**18], ["é ", True]]
    assert digits(*map(list, zip(*rows, strict=True))) == digits(rows)
    assert len(set(digits([*rows, "abc", 123]))) == len(rows) + 2


def test_nothing_is_zero_and_an_object_is_an_error():
    hashes = hash_values([None, "", " ", float("nan"), [], ["a", None], {"a": 1}, [[1]], "\ud800"])
    assert hashes.missing.all()
    assert list(hashes.errors) == [6, 7, 8]
    assert hash_values(["a", None], [None, "b"]).missing.all()


def test_labels_of_python_values():
    labels = labels_of(2, ids=iter(["hello", None]), withdraws=[True, False])
    assert labels.tolist() == [
        (0, 0, 0xCBD8A7B341BD9B02, 0x5B1E906A48AE1D19, True),
        (0, 0, 0, 0, False),
    ]
    with pytest.raises(InputError, match="one basket value for each"):
        labels_of(2, baskets=[1])
    with pytest.raises(InputError, match="the id value of event 2: it must be text"):
        labels_of(2, ids=[1, {}])
