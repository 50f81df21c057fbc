"""The demo's signal. It runs in a hurry here, so what counts is the time of its events."""

import re
import subprocess

from playwright.sync_api import expect

from stream_miner.demo.shop import STORES
from stream_miner.settings.demo import SHOP_WINDOW, DemoSettings
from tests.support import run
from tests.view.programs import address_of, on_terminal, started

FIRST_MINUTE = SHOP_WINDOW * len(STORES) + 60 * DemoSettings().rate  # baskets
CAUSE = "harbour: refund with carrier bag + milk"


def test_the_first_minute_has_one_signal_which_names_the_cause_and_resolves():
    result = run("demo", "--port", 0, "--events", FIRST_MINUTE, "--rate", 1_000_000)
    fired, resolved = (line for line in result.stderr.splitlines() if line.startswith("Signal"))
    assert fired.startswith(f"Signal firing in {CAUSE} rose to")
    assert resolved.startswith(f"Signal resolved in {CAUSE} is back to")


def test_a_terminal_shows_the_signal():
    with on_terminal("demo", "--port", 0, "--events", 12_000, "--rate", 10**6) as (_, read_until):
        assert "firing" in read_until(f"{CAUSE} rose to")


def test_the_page_shows_the_signal_with_its_evidence(visit):
    with started("demo", "--port", 0, "--rate", 2000, stdout=subprocess.DEVNULL) as demo:
        page = visit(address_of(demo))
        row = page.locator("#signals .resolved").first
        expect(row).to_contain_text(re.compile(r"refund was up with .*milk in .*Recovered at"))
        expect(row.locator(".evidence polyline")).not_to_have_count(0)


def test_a_window_too_small_for_signals_goes_without():
    result = run("demo", "--port", 0, "--events", 300, "--window", 20)
    assert result.returncode == 0 and result.stdout
