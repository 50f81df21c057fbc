from stream_miner.cli.main import COMMANDS, program
from tests import settings_reference as reference


def test_the_page_is_current():
    assert reference.PAGE.read_text() == reference.page(), reference.MARK


def test_it_has_a_row_for_every_flag_of_every_command():
    rows = [line.split(" | ") for line in reference.page().splitlines() if line.startswith("| `--")]
    listed = {
        (cells[0].strip("| `").split()[0], command)
        for cells in rows
        if len(cells) == 4
        for command in cells[2].split(", ")
    }
    options = {
        (flag, name)
        for name in COMMANDS
        for param in program.get_command(None, name).params
        for flag in param.opts
        if flag.startswith("--") and flag != "--config"
    }
    assert listed == options
