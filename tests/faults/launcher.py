"""Runs the real worker with some of its methods wrapped, so that it can fail at a chosen step.

The product has no hooks for this. The steps of a commit are seen where they reach aiokafka.
"""

import inspect
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

COMMIT_STEPS = (
    "transaction opened",
    "first record delivered",
    "all but progress delivered",
    "all delivered",
    "commit requested",
    "committed",
)
MINE_STEPS = ("snapshot part delivered", "log trimmed")
RESTORE_STEPS = ("read_snapshots", "load_snapshots", "replay_log", "catch_up")

COMMIT_POINTS = [
    *((stage, step) for stage in ("route", "mine") for step in COMMIT_STEPS),
    *(("mine", step) for step in MINE_STEPS),
]
RESTORE_POINTS = [
    *((stage, "fenced") for stage in ("route", "mine")),
    *(("mine", step) for step in RESTORE_STEPS),
]


@dataclass(frozen=True)
class Trap:
    """The worker signals itself when it next reaches this step."""

    stage: str
    step: str
    signal: int = signal.SIGKILL


@dataclass(frozen=True)
class SlowKernel:
    """The next step of any window takes so much longer."""

    seconds: float


@dataclass(frozen=True)
class SlowRouting:
    """The route agent's next batch takes so much longer."""

    seconds: float


@dataclass(frozen=True)
class NoTransactions:
    """The worker's producers write outside transactions, and fence nobody."""


SPRUNG = "launcher: carried out"
_orders = []


def run(arguments, env, log_file, orders, later_orders):
    from stream_miner.cli.main import main
    from stream_miner.window.windows import Windows
    from stream_miner.worker.route.router import Router

    with open(log_file, "ab") as log:  # noqa: PTH123
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ.update(env)
    _orders.extend(orders)
    threading.Thread(target=_listen, args=[later_orders], daemon=True).start()
    if NoTransactions() in orders:
        _switch_transactions_off()
    _watch_commits()
    _watch_restores()
    _slow_down(Windows, "step", SlowKernel)
    _slow_down(Router, "route", SlowRouting)
    sys.argv[1:] = arguments
    main()


def _listen(pipe):
    with suppress(EOFError):
        while True:
            _orders.append(pipe.recv())
    os.kill(os.getpid(), signal.SIGKILL)  # the harness has gone


def _take(order):
    _orders.remove(order)
    os.write(2, f"{SPRUNG} {order}\n".encode())


def _trap_at(stage, step):
    traps = (order for order in _orders if isinstance(order, Trap))
    return next((trap for trap in traps if (trap.stage, trap.step) == (stage, step)), None)


def _reach(stage, step):
    if trap := _trap_at(stage, step):
        _take(trap)
        signal.raise_signal(trap.signal)


def _wrap(owner, name):
    """Replace a function by the decorated one, which gets the original as its first argument."""

    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: wrapper(original, *args, **options))
        return wrapper

    return install


def _stage_of(transactional_id):
    return next((stage for stage in ("route", "mine") if f"-{stage}-" in transactional_id), None)


def _watch_commits():
    from aiokafka import AIOKafkaProducer
    from aiokafka.admin import AIOKafkaAdminClient
    from aiokafka.conn import AIOKafkaConnection
    from aiokafka.protocol.transaction import AddPartitionsToTxnRequest, EndTxnRequest

    @_wrap(AIOKafkaProducer, "__init__")
    def create(original, producer, **options):
        original(producer, **options)
        producer.deliveries = []
        producer.stage = _stage_of(options.get("transactional_id") or "")

    @_wrap(AIOKafkaProducer, "start")
    async def start(original, producer):
        await original(producer)
        _reach(producer.stage, "fenced")

    @_wrap(AIOKafkaProducer, "begin_transaction")
    async def begin(original, producer):
        producer.deliveries = []
        await original(producer)

    async def reach_once_delivered(producer, step):
        if producer.deliveries and _trap_at(producer.stage, step):
            for delivery in producer.deliveries:
                await delivery
            _reach(producer.stage, step)

    async def sending(producer, topic, send):
        if topic.endswith("-progress"):
            await reach_once_delivered(producer, "all but progress delivered")
        delivery = await send()
        if producer.stage:
            producer.deliveries.append(delivery)
        await reach_once_delivered(producer, "first record delivered")
        if topic.endswith("-snapshots"):
            await reach_once_delivered(producer, "snapshot part delivered")
        return delivery

    @_wrap(AIOKafkaProducer, "send")
    def send(original, producer, topic, *args, **options):
        return sending(producer, topic, lambda: original(producer, topic, *args, **options))

    @_wrap(AIOKafkaProducer, "send_batch")
    def send_batch(original, producer, batch, topic, **options):
        return sending(producer, topic, lambda: original(producer, batch, topic, **options))

    @_wrap(AIOKafkaProducer, "commit_transaction")
    async def commit(original, producer):
        await reach_once_delivered(producer, "all delivered")
        await original(producer)
        _reach(producer.stage, "committed")

    steps = {AddPartitionsToTxnRequest: "transaction opened", EndTxnRequest: "commit requested"}

    @_wrap(AIOKafkaConnection, "send")
    def request(original, connection, request, *args, **options):
        reply = original(connection, request, *args, **options)
        if step := steps.get(type(request)):
            _reach(_stage_of(request._transactional_id), step)
        return reply

    @_wrap(AIOKafkaAdminClient, "delete_records")
    async def trim(original, *args, **options):
        result = await original(*args, **options)
        _reach("mine", "log trimmed")
        return result


def _watch_restores():
    from stream_miner.worker.mine import restoring

    for step in RESTORE_STEPS:

        @_wrap(restoring, step)
        def restore(original, *args, step=step, **options):
            def reached(result):
                _reach("mine", step)
                return result

            async def once_done(work):
                return reached(await work)

            result = original(*args, **options)
            return once_done(result) if inspect.isawaitable(result) else reached(result)


def _slow_down(owner, name, kind):
    @_wrap(owner, name)
    def slowly(original, *args, **options):
        for order in [order for order in _orders if isinstance(order, kind)]:
            _take(order)
            time.sleep(order.seconds)  # holds its thread and not the GIL, as a kernel does
        return original(*args, **options)


def _switch_transactions_off():
    from aiokafka import AIOKafkaProducer
    from aiokafka.record.default_records import DefaultRecordBase

    from stream_miner.kafka.runtime import column_batches

    @_wrap(AIOKafkaProducer, "__init__")
    def create(original, producer, **options):
        original(producer, **{**options, "transactional_id": None})

    column_batches._ATTRIBUTES &= ~DefaultRecordBase.TRANSACTIONAL_MASK
    AIOKafkaProducer.begin_transaction = AIOKafkaProducer.flush
    AIOKafkaProducer.commit_transaction = AIOKafkaProducer.flush
