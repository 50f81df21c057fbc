"""Publishes a routed partition's signals, and keeps their states in the progress topic."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

import cramjam

from stream_miner.events import signals
from stream_miner.events.progress import ExtraOutput, KeySignalState, SignalsProgress
from stream_miner.events.signals import Signal
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.detector import Detector
from stream_miner.window.windows import Windows
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.signalling import PartitionSignals
from stream_miner.worker.outputs.extras import still_exists
from stream_miner.worker.outputs.messages import add_messages


class SignalsTopic:
    def __init__(self, app: Deployment, partition: int) -> None:
        self.firing: dict[tuple[str, str], Signal] = {}  # as committed, by key and id
        self._app = app
        self._checkpoints = app.checkpoints("signals", partition)
        self._output = ExtraOutput()  # to which the signals of the stored states were sent
        self._restored: dict[str, bytes] = {}

    @property
    def is_outdated(self) -> bool:
        return self._app.config.signals.generation > self._output.generation

    async def restore(self) -> None:
        if stored := await self._checkpoints.read(SignalsProgress):
            self._output = stored.output
        if self._output.generation > self._app.config.signals.generation:
            await self._app.refresh()  # the last owner knew more than this worker does
        pages = self._checkpoints.pages(KeySignalState).values()
        self._restored = {page.key: bytes(cramjam.zstd.decompress(page.state)) for page in pages}

    def resume(self, partition: PartitionSignals) -> None:
        """Call once the windows are restored."""
        states, self._restored = self._restored, {}
        partition.start(_settings_of(self._output), states)
        firing = _detector_with(states).firing() if states else []
        self.firing = {(signal.key, signal.id): signal for signal in firing}

    async def follow_config(self, partition: PartitionSignals, writes: Writes) -> list[Signal]:
        """Move to the app's newest topic and settings. Returns the signals that this sends.

        Other settings end every signal. On another topic they go on: they are resolved in the old
        one, and fire again in the new.
        """
        if not self.is_outdated:
            return []
        old, new = self._output, self._app.config.signals
        self._output, states, sent = new, partition.states, []
        goes_on = new.topic and new.settings == old.settings
        if states and not (goes_on and new.topic_id == old.topic_id):
            detector = _detector_with(states)
            firing, sent = detector.firing(), detector.drop(states)
            if old.topic_id == new.topic_id or await still_exists(self._app.kafka, old):
                _add_signals(writes, old, sent)
            if goes_on:
                _add_signals(writes, new, firing)
                sent += firing
            else:
                self._store(writes, dict.fromkeys(states, b""), position=0)
        partition.start(_settings_of(new), states if goes_on else {})
        self._checkpoints.write(writes, SignalsProgress(new), 0)
        return sent

    def write(self, writes: Writes, mined: Mined, position: int) -> None:
        _add_signals(writes, self._output, mined.signals)
        self._store(writes, mined.signal_states, position)

    def note_committed(self, sent: Sequence[Signal], metrics: WorkerMetrics) -> None:
        for signal in sent:
            metrics.signals[signal.state].inc()
            if signal.state == "firing":
                self.firing[signal.key, signal.id] = signal
            else:
                self.firing.pop((signal.key, signal.id), None)

    def _store(self, writes: Writes, states: Mapping[str, bytes], position: int) -> None:
        for key, state in states.items():
            page = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=16).digest())
            if state:
                record = KeySignalState(key, bytes(cramjam.zstd.compress(state, level=1)))
                self._checkpoints.write(writes, record, position, page)
            else:
                self._checkpoints.delete(writes, page)


def export_firing(partitions: Iterable[SignalsTopic], metrics: WorkerMetrics) -> None:
    """Oldest first, so that a flood of new signals does not end the alerts of earlier ones."""
    firing = [signal for partition in partitions for signal in partition.firing.values()]
    metrics.firing_signals.set(len(firing))
    firing.sort(key=lambda signal: signal.since or "")
    metrics.signal_firing.show(
        ((each.key, each.id, ", ".join(each.items), each.target or ""), 1) for each in firing
    )


def _settings_of(output: ExtraOutput) -> SignalSettings | None:
    return signals.decode_settings(output.settings) if output.topic else None


def _detector_with(states: Mapping[str, bytes]) -> Detector:
    """One that can list and resolve these signals, whatever settings found them."""
    detector = Detector(Windows(WindowSettings()), SignalSettings())
    for key, state in states.items():
        detector.load(key, state)
    return detector


def _add_signals(writes: Writes, output: ExtraOutput, sent: Sequence[Signal]) -> None:
    if sent:
        messages = [(signal.key, signals.encode(signal)) for signal in sent]
        add_messages(writes, output.topic, output.partitions, messages)
