"""The `stream-miner` program: finds the command, and turns errors into messages and exit codes."""

import gc
import os
import sys
from importlib import import_module

import click

from stream_miner.errors import InputError, MinerError

COMMANDS = (
    *("demo", "replay", "signals", "mine", "rules", "suggest", "check"),
    *("worker", "batch", "view", "produce", "tail"),
    *("status", "dead-letters", "forget", "reset"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"stream_miner.cli.{name}"), name)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="stream-miner")
@click.pass_context
def program(context: click.Context) -> None:
    """Find what occurs together in a stream of baskets, and follow how that changes.

    Every flag is also a variable (--min-count is STREAM_MINER_MIN_COUNT) and a key of --config.
    """
    # The worker stops by asyncio's signal handlers, which Windows does not have.
    if sys.platform == "win32" and context.invoked_subcommand == "worker":
        raise MinerError("the worker runs on Linux and macOS: use WSL or the container image")


def printable(text: str) -> str:
    """Users' text with anything that a terminal would obey written as an escape."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def main() -> None:
    # Nothing here multiplies matrices, and OpenBLAS's idle threads spin as numpy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Batches allocate many short-lived lists and no cycles, so frequent collection is wasted.
    gc.set_threshold(100_000)
    try:
        program(prog_name="stream-miner")
    except MemoryError:
        sys.exit("stream-miner: out of memory")
    except MinerError as error:
        message = "\n".join(map(printable, str(error).split("\n")))
        click.echo(f"stream-miner: {message}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
