"""What the scanner finds in Avro and Protobuf bodies is what decoding them gives."""

import pytest

from stream_miner.columns.spans import Spans
from stream_miner.decoding.bodies import BinaryBodies
from stream_miner.decoding.scanning.plan import scan_plan
from stream_miner.decoding.shape import WHOLE, Shape
from tests.decoding import test_avro, test_protobuf
from tests.decoding.support import damaged


@pytest.mark.parametrize(("tests", "cases"), [(test_avro, 300), (test_protobuf, 30)])
def test_each_field_is_found_in_good_and_damaged_bodies(tests, cases):
    scanned = 0
    for seed in range(cases):
        rng, schema, _, bodies = tests.random_case(seed)
        bodies += [damaged(rng, body) for body in bodies * 3]
        decoder, shape = BinaryBodies(schema, WHOLE), Shape()
        documents, refusals = decoder.decode(bodies, 0)
        names = {name for each in documents if type(each) is dict for name in each}
        for name in names:
            shape.add_path([name])[1].whole = True
        if scan := decoder.scan(Spans.of(bodies), scan_plan(shape, [])):
            assert not refusals.keys() & set(scan.rows.tolist())
            for name in names:
                expected = [documents[row].get(name) for row in scan.rows]
                assert repr(scan.columns[name,]) == repr(expected), seed
            scanned += len(scan.rows)
    assert scanned > 3 * cases
