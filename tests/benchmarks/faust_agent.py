"""A Faust agent that does nothing. Prints the events a second that it takes from a topic.

python -m tests.benchmarks.faust_agent BROKER TOPIC EVENTS
"""

import os
import sys
import tempfile
import time

import faust


def main(broker, topic, count):
    # Raw values and no web server: the least that Faust can do for an event.
    app = faust.App(
        f"baseline-{topic}",
        broker=f"kafka://{broker}",
        value_serializer="raw",
        key_serializer="raw",
        web_enabled=False,
        datadir=tempfile.gettempdir(),
        tabledir=".",
    )
    warm = count // 5

    @app.agent(app.topic(topic))
    async def do_nothing(events):
        taken = 0
        async for _ in events:
            taken += 1
            if taken == warm:
                started = time.perf_counter()
            elif taken == count:
                os.write(1, b"\n%f\n" % ((count - warm) / (time.perf_counter() - started)))
                os._exit(0)

    faust.Worker(
        app, loglevel="error", quiet=True, redirect_stdouts=False
    ).execute_from_commandline()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
