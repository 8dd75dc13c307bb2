"""The public interface against interface.txt, its record.

A line there is a promise, so none may ever change or go. After adding something public, run this
file as a script, which only adds lines.
"""

import argparse
import dataclasses
import importlib
import inspect
from pathlib import Path

from ntru_accel._cli import _parser

RECORD = Path(__file__).with_name("interface.txt")
PACKAGE = "ntru_accel"
SUBMODULES = ["explore", "kem", "sves", "textbook"]


def call_lines(name, function):
    """One for each parameter, so that a new optional one changes no old line."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        place = position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "*"
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({place}: {parameter.name}{default})"


def object_lines(name, value):
    yield name
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from call_lines(name, value)
    elif inspect.isclass(value) and issubclass(value, Exception):
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-3])
    elif inspect.isclass(value):
        if inspect.isfunction(value.__init__) and not inspect.isabstract(value):
            yield from call_lines(name, value.__init__)
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
        for member in {*dir(value), *(field.name for field in fields)}:
            if not member.startswith("_"):
                yield from object_lines(f"{name}.{member}", getattr(value, member, None))


def command_lines(name, parser):
    yield name
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from command_lines(f"{name} {command}", subparser)
        elif not isinstance(action, argparse._HelpAction):
            yield from (f"{name} {flag}" for flag in action.option_strings or [action.dest.upper()])


def interface():
    lines = set(command_lines("ntru-accel", _parser()))
    for module_name in (PACKAGE, *(f"{PACKAGE}.{name}" for name in SUBMODULES)):
        module = importlib.import_module(module_name)
        for name in module.__all__:
            lines.update(object_lines(f"{module_name}.{name}", getattr(module, name)))
    return lines


def recorded():
    return set(RECORD.read_text().splitlines())


def test_nothing_recorded_has_changed_or_gone():
    assert sorted(recorded() - interface()) == []


def test_everything_public_is_recorded():
    assert sorted(interface() - recorded()) == []


def test_every_public_module_is_covered():
    folder = Path(importlib.import_module(PACKAGE).__file__).parent
    public = [path.stem for path in folder.iterdir() if path.is_dir() or path.suffix == ".py"]
    assert sorted(name for name in public if not name.startswith("_")) == SUBMODULES


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | interface())))
