import pytest

from stream_miner.errors import InputError
from stream_miner.events import signals
from stream_miner.settings.signals import SignalSettings

STORED = (
    b'{"id":"9f2c41d07be3a655","key":"prod","state":"firing","items":["service=cart","version=9.0"]'
    b',"target":"level=error","seq":212000,"time":"2027-01-02T10:15:30.000Z",'
    b'"since":"2027-01-02T10:15:30.000Z","count":88,"of":290,"rate":0.303,"baseline_rate":0.011,'
    b'"score":41.2,"reason":null,"evidence":[{"seq":212000,"time":null,"count":30,"of":71}],'
    b'"format":1}'
)


def test_a_stored_signal_opens_and_is_written_the_same():
    signal = signals.decode(STORED)
    assert (signal.items, signal.count, signal.of) == (("service=cart", "version=9.0"), 88, 290)
    assert signal.evidence == (signals.EvidencePoint(212000, None, 30, 71),)
    assert signals.encode(signal) == STORED


@pytest.mark.parametrize(
    "value",
    [b"", b"[]", b"{}", STORED.replace(b"firing", b"fired"), STORED.replace(b"prod", b"\xff")],
)
def test_anything_else_is_refused(value):
    with pytest.raises(InputError, match="not a signal"):
        signals.decode(value)


def test_a_later_format_is_named():
    with pytest.raises(InputError, match="format 2"):
        signals.decode(b'{"format":2}')


def test_stored_settings_open():
    text = '{"accept_after":"4","min_growth":"1.5","recent":"2m","target":"level=error"}'
    settings = SignalSettings(target=" level=error", recent="120s")
    assert signals.decode_settings(text) == settings
    assert signals.encode_settings(settings) == text
