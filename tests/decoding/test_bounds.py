"""The kernels parse outside bytes, so their tests run once more with numba's bounds checks on."""

from tests.jit.test_modes import rerun


def test_no_body_makes_a_kernel_read_or_write_out_of_bounds():
    rerun(
        *(f"tests/decoding/test_{name}.py" for name in ("avro", "protobuf", "scanning")),
        "tests/mapping/test_scanning.py",
        "tests/kafka/test_record_batches.py::test_damaged_records_give_no_columns_or_ones_within_the_batch",
        NUMBA_BOUNDSCHECK="1",
    )
