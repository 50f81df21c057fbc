"""Turns groups of settings into a command's flags, variables and TOML keys."""

import inspect
import tomllib
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

import click

from stream_miner.cli.progress import announce_compiling
from stream_miner.errors import InputError
from stream_miner.settings.declare import Settings, flag_of, spell, switch, take_keywords, texts

Files = tuple[str, ...]  # as the type of a parameter: an argument that takes one path or more


class _Value(click.ParamType):
    """Leaves a value as it came, for the setting to parse."""

    name = "text"
    envvar_list_splitter = ","  # items may hold spaces

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value


class SettingOption(click.Option):
    """The flag and the variable of one field of a group of settings."""

    def __init__(self, group: type[Settings], field: Field[Any]) -> None:
        self.group, self.field = group, field
        declaration, default = field.metadata["declaration"], default_of(field)
        text = f"{declaration.help} Default: {default}." if default else declaration.help
        names, variable = [flag_of(field.name), field.name], f"STREAM_MINER_{field.name.upper()}"
        if declaration.parse is switch:
            super().__init__(names, envvar=variable, help=text, is_flag=True)
        else:
            super().__init__(
                names,
                envvar=variable,
                help=text,
                type=_Value(),
                metavar=declaration.metavar or "TEXT",
                multiple=declaration.parse is texts,
            )


def default_of(field: Field[Any]) -> str:
    """A setting's default as a user would type it, or "" if it is unset or off."""
    unset = field.default is None or field.default is False or field.default in ("", ())
    return "" if unset else spell(field.default)


def command(function: Callable[..., None]) -> click.Command:
    """Make a command of a function.

    A parameter annotated with a `Settings` class brings that group's options. Any other
    parameter is an argument, and one of `Files` takes several values. The docstring is the help.
    A setting that two groups have is one option, which feeds both.
    """
    groups: dict[str, type[Settings]] = {}
    params: list[click.Parameter] = []
    parameters = inspect.signature(function, eval_str=True).parameters
    for name, parameter in parameters.items():
        if isinstance(parameter.annotation, type) and issubclass(parameter.annotation, Settings):
            group = groups[name] = parameter.annotation
            taken = {param.name for param in params} | group.NOT_OFFERED
            params += [SettingOption(group, new) for new in fields(group) if new.name not in taken]
        else:
            count = -1 if parameter.annotation == Files else 1
            required = parameter.default is parameter.empty
            params.append(click.Argument([name], required=required, nargs=count))

    def run(**values: Any) -> None:
        arguments = {name: values[name] for name in parameters if name not in groups}
        made = {name: group(**take_keywords(group, dict(values))) for name, group in groups.items()}
        announce_compiling()
        if values.get("brokers"):
            from stream_miner.kafka.process import prepare_process

            prepare_process()
        function(**arguments, **made)

    config = click.Option(
        ["--config"],
        envvar="STREAM_MINER_CONFIG",
        metavar="FILE",
        help="Read settings from a TOML file. Variables and flags win over it.",
        is_eager=True,
        expose_value=False,
        callback=_read_config,
    )
    name = function.__name__.replace("_", "-")
    return click.Command(
        name, callback=run, params=[*params, config], help=inspect.getdoc(function)
    )


def _read_config(context: click.Context, _: click.Parameter, path: str | None) -> None:
    if path is None:
        return
    try:
        table = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"--config {path}: {error}") from None
    # One file may serve several commands, so only a key that none of them knows is a mistake.
    root = context.find_root()
    assert isinstance(root.command, click.Group)
    commands = (root.command.get_command(root, name) for name in root.command.list_commands(root))
    known = {param.name: param for each in commands if each for param in each.params}
    context.default_map = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            raise InputError(f"--config {path}: there is no setting {key!r}")
        context.default_map[name] = texts(value) if known[name].multiple else value
