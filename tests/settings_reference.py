"""`python -m tests.settings_reference` rewrites the tables of docs/settings.md."""

from dataclasses import fields

from stream_miner.cli.main import COMMANDS, program
from stream_miner.cli.options import SettingOption, default_of
from stream_miner.settings.declare import flag_of, switch
from tests.support import ROOT

PAGE = ROOT / "docs" / "settings.md"
MARK = "<!-- Generated from here on by `python -m tests.settings_reference`. -->\n"
TITLES = {
    "thresholds": "Thresholds",
    "window": "Windows",
    "decoding": "Avro, Protobuf and JSON Schema",
    "mapping": "Mapping",
    "grouping": "Grouping: baskets of several events",
    "baskets": "Items and baskets",
    "files": "Files and frames",
    "mining": "Itemsets and rules",
    "kafka": "Kafka",
    "worker": "The worker",
    "batch_worker": "The batch worker",
    "view": "The view",
    "topic_tools": "Tools for topics",
    "demo": "The demo",
    "serving": "HTTP and logs",
    "output": "Output",
}


def declaring_module(option):
    """The module of the base class that first has the option's field."""
    bases = (base for base in reversed(option.group.__mro__) if base is not object)
    declaring = next(base for base in bases if option.field in fields(base))
    return declaring.__module__.rpartition(".")[2]


def commands_by_setting():
    """{module: {field: commands}}. A flag with two meanings is two fields."""
    modules = {module: {} for module in TITLES}
    first = {}  # groups that share a setting each have a field for it, of which one gets the row
    for name in COMMANDS:
        for option in program.get_command(None, name).params:
            if isinstance(option, SettingOption):
                listed = first.setdefault((option.name, option.help), option)
                settings = modules.setdefault(declaring_module(listed), {})
                settings.setdefault(listed.field, []).append(name)
    return modules


def row(field, commands):
    declaration, default = field.metadata["declaration"], default_of(field)
    value = "" if declaration.parse is switch else f" {declaration.metavar or 'TEXT'}"
    flag = f"`{flag_of(field.name)}{value}`"
    cells = (flag, f"`{default}`" if default else "", ", ".join(commands), declaration.help)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def page():
    head = "| flag | default | commands | meaning |\n|---|---|---|---|\n"
    sections = (
        f"\n## {TITLES.get(module, module.capitalize())}\n\n{head}"
        + "".join(row(field, commands) for field, commands in settings.items())
        for module, settings in commands_by_setting().items()
        if settings
    )
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
