"""The ACLs for rows, signals and suggestions are enough, and each of them is needed."""

from signal import SIGTERM

import pytest

from stream_miner.kafka import topics
from tests.broker.client import wait_for
from tests.faults.test_secure_commands import DENIED, App, documented_acls
from tests.faults.workers import RiggedWorker

BASKETS = [["milk", "bread"], ["milk", "tea"]] * 200 + [["milk", "umbrella"]] * 50


class AppWithExtras(App):
    """Each use of a command says whether that did its job without being denied."""

    def __init__(self, broker, folder):
        super().__init__(broker, folder)
        self.create_topics()
        self.rows, self.suggestions = (broker.topic(1, dict(topics.STATE.required)) for _ in "ab")
        self.signals = broker.topic(1, dict(topics.LOG.required))
        broker.produce(self.input, [("shop", basket) for basket in BASKETS])

    def grant(self, acls):
        actual = {"ROWS": self.rows, "SIGNALS": self.signals, "SUGGESTIONS": self.suggestions}
        super().grant((kind, actual.get(name, name), operation) for kind, name, operation in acls)

    def run(self, user, command, *arguments, done=lambda _: False, **settings):
        settings |= self.broker.login(app=self.names.app, sasl_username=user)
        with RiggedWorker(self.folder, settings, command=command, arguments=arguments) as process:
            wait_for(
                lambda: process.exit_code is not None or DENIED in process.log or done(process),
                seconds=300,
            )
            process.signal(SIGTERM)
            assert process.wait() == 0 or DENIED in process.log, process.log
            return DENIED not in process.log

    def work(self, user, **extras):
        """Until each of the topics has a record."""
        settings = {"input": self.input, "output": self.output, "partitions": 1, "window": 400}

        def done(_):
            return all(map(self.broker.read, extras.values()))

        return self.run(user, "worker", done=done, **settings, **extras)

    def suggest(self, user):
        return self.run(user, "batch", once=True, suggestions_topic=self.suggestions)

    def forget(self, user):
        return self.run(user, "forget", "shop", yes=True)

    def reset(self, user):
        return self.run(user, "reset", yes=True)

    def view(self, user):
        def done(process):
            return "umbrella" in (process.get("/api/signals") or "")

        return self.run(user, "view", done=done)


def check_each(name, usual, new_app, use):
    """`new_app` is called for each try. The last one has all the ACLs."""
    acls = set(documented_acls(name))
    assert acls
    for missing in [*sorted(acls), None]:
        app = new_app()
        app.grant({acl for each in usual for acl in documented_acls(each)} | acls - {missing})
        assert use(app) == (missing is None), missing


@pytest.mark.parametrize("extra", ["rows", "signals"])
def test_the_worker(secure_kafka, tmp_path, extra):
    check_each(
        f"worker --{extra}-topic",
        ["worker"],
        lambda: AppWithExtras(secure_kafka, tmp_path),
        lambda app: app.work("limited", **{f"{extra}_topic": getattr(app, extra)}),
    )


def test_the_other_commands(secure_kafka, tmp_path):
    app = AppWithExtras(secure_kafka, tmp_path)
    assert app.work("miner", rows_topic=app.rows, signals_topic=app.signals)

    def check(name, usual, use):
        check_each(name, usual, lambda: app, lambda _: use("limited"))

    check("view with signals", ["view --app"], app.view)
    check("batch --suggestions-topic", ["batch"], app.suggest)
    # No worker runs, so the key's rows and its signal stay for the reset.
    check("forget with suggestions", ["forget"], app.forget)
    check("reset with rows or signals", ["reset", "reset clearing the outputs"], app.reset)


def test_a_reset_that_may_not_clear_the_outputs_warns_and_goes_on(secure_kafka, tmp_path):
    app = AppWithExtras(secure_kafka, tmp_path)
    app.grant(documented_acls("reset"))
    login = secure_kafka.login(app=app.names.app, sasl_username="limited")
    with RiggedWorker(tmp_path, login | {"yes": True}, command="reset") as process:
        assert process.wait() == 0 and DENIED in process.log, process.log
