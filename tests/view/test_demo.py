import json
import signal
import socket
from collections import defaultdict
from contextlib import ExitStack, suppress

from stream_miner.demo.shop import CRAZES, HABITS, STORES
from tests import naive
from tests.broker.client import wait_for
from tests.support import run
from tests.view.programs import address_of, on_terminal, started
from tests.view.served import get

HURRIED = ("demo", "--events", 24_000, "--rate", 1_000_000)


def lines_of(result):
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def test_in_a_pipe_it_prints_the_exact_changes_of_its_shop_even_if_its_port_is_taken():
    baskets = defaultdict(list)
    for event in lines_of(run(*HURRIED, "--events-only")):
        baskets[event["key"]].append(event["items"])
    with ExitStack() as held:
        with suppress(OSError):  # taken already
            held.enter_context(socket.create_server(("127.0.0.1", 8080)))
        messages = lines_of(run(*HURRIED))
    tables, came, went = defaultdict(dict), set(), set()
    for message in messages:
        key, seq = message["key"], message["seq"]
        naive.fold(tables[key], message)
        assert tables[key] == naive.window_table(baskets[key][max(0, seq - 2000) : seq])[0]
        if not message["reset"]:
            came |= {tuple(change["items"]) for change in message["added"]}
            went |= {tuple(change["items"]) for change in message["removed"]}
    assert {message["key"] for message in messages if message["seq"] == 8000} == set(STORES)
    assert set(CRAZES) <= came & went
    assert all(HABITS.keys() <= table.keys() for table in tables.values())


def test_it_stops_after_a_duration():
    assert 6000 < len(lines_of(run("demo", "--events-only", "--duration", "1s"))) <= 6720


def test_on_a_terminal_it_draws_a_table_until_ctrl_c():
    with on_terminal("demo", "--port", 0) as (process, read_until):
        assert "support" in read_until("Open http://127.0.0.1:")
        process.send_signal(signal.SIGINT)
        read_until("\x1b[?25h")  # the cursor is back
        assert process.wait(30) == 0
        assert "Traceback" not in process.stderr.read()


def test_it_serves_the_page_and_the_api(tmp_path):
    with (tmp_path / "out").open("w") as out, started("demo", "--port", 0, stdout=out) as process:
        address = address_of(process)
        wait_for(lambda: get(address, "/readyz")[0] == 200, "the first commit")
        assert "<title>stream-miner" in get(address, "/")[1]
        wait_for(lambda: get(address, "/api/keys")[1]["tables"][0]["size"] == 2000, "a full window")
        _, answer = get(address, "/api/goes-with", key="harbour", item="pasta", limit=3)
        assert {each["item"] for each in answer["suggestions"]} == {"basil", "parmesan", "tomatoes"}


def test_it_ends_quietly_when_its_reader_goes():
    with started("demo", "--port", 0) as process:
        process.stdout.readline()
        process.stdout.close()
        process.wait(60)
        assert "Error" not in process.stderr.read()


def test_it_passes_over_the_grouping_that_is_set_for_real_events():
    result = run("demo", "--events", 300, "--port", 0, env={"STREAM_MINER_BASKET": "order"})
    assert result.returncode == 0 and json.loads(result.stdout.splitlines()[0])["size"] > 0
