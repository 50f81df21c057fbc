"""The kernels parse outside bytes, so their tests run once more with numba's bounds checks on."""

from tests.jit.test_modes import rerun


def test_no_body_makes_a_kernel_read_or_write_out_of_bounds():
    rerun("tests/decoding/test_avro.py", "tests/decoding/test_protobuf.py", NUMBA_BOUNDSCHECK="1")
