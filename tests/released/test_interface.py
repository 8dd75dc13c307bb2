"""The public interface against interface.txt, its record.

A line there is a promise, so none may ever change or go. After adding something public, show it in
the manual and run this file as a script, which only adds lines.
"""

import argparse
import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel import _cli, sves
from ntru_accel._hardware import boards as board_tables
from ntru_accel._hardware import engine_of, shipped_overlays
from ntru_accel._targets import by_name
from ntru_accel._targets.driver import DEFAULT_OVERLAY

RECORD = Path(__file__).with_name("interface.txt")
ROOT = Path(__file__).parents[2]
PACKAGE = "ntru_accel"
SUBMODULES = ["explore", "kem", "sves", "textbook"]
PROTOCOLS = {"__enter__", "__getitem__"}

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHOWN = " ".join(
    code for page in PAGES for code in re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.S)
)
"""All that the manual sets as code."""


def is_shown(word):
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", SHOWN) is not None


def default_of(parameter):
    return "" if parameter.default is parameter.empty else f"={parameter.default!r}"


def call_lines(name, function):
    """One for each parameter, so that a new optional one changes no old line."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            place = "*" if parameter.kind is parameter.KEYWORD_ONLY else position
            yield f"{name}({place}: {parameter.name}{default_of(parameter)})"


def members_of(cls):
    """What our own classes define, but not what they inherit from tuple or Exception."""
    names = {name for base in cls.__mro__ if base.__module__ != "builtins" for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names.update(field.name for field in dataclasses.fields(cls))
    if issubclass(cls, Exception):
        names.update(vars(cls("text")))
    return [name for name in names if not name.startswith("_") or name in PROTOCOLS]


def class_lines(name, cls):
    if issubclass(cls, Exception):
        yield from (f"{name} is a {base.__name__}" for base in cls.__mro__[1:-3])
    elif issubclass(cls, tuple):
        yield f"{name} unpacks as {', '.join(cls._fields)}"
    elif re.search(rf"\b{cls.__name__}\(", SHOWN):  # Callers get the others, and never build them.
        yield from call_lines(name, cls.__init__)
    for member in members_of(cls):
        value = None if member in PROTOCOLS else getattr(cls, member, None)
        # A field's default is no constant of the class.
        yield from object_lines(f"{name}.{member}", value if callable(value) else None)


def object_lines(name, value):
    yield name
    if inspect.isroutine(value):
        yield from call_lines(name, value)
    elif inspect.isclass(value):
        yield from class_lines(name, value)
    elif isinstance(value, tuple | list | dict):
        yield from (f"{name} has {item!r}" for item in value)


def command_lines(name, parser):
    yield name
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from command_lines(f"{name} {command}", subparser)
        elif not isinstance(action, argparse._HelpAction):
            for flag in action.option_strings or [f"<argument {positionals.index(action) + 1}>"]:
                yield f"{name} {flag}"
                yield from (f"{name} {flag} takes {choice}" for choice in action.choices or ())
                if action.nargs != 0 and action.default not in (None, []):
                    yield f"{name} {flag} defaults to {action.default}"


def target_lines():
    for target, factory in {**by_name.PROCESSORS, **by_name.TRANSPORTS}.items():
        yield f"target {target}"
        for option in inspect.signature(factory).parameters.values():
            yield f"target {target}: {option.name}{default_of(option)}"
    yield from (f"board {name}" for name in board_tables.boards())


def overlay_lines():
    yield f"overlay {DEFAULT_OVERLAY} is the default"
    for name, overlay in shipped_overlays().items():
        yield f"overlay {name}"
        for key in engine_of(overlay).settings():
            yield f"{PACKAGE}.Overlay.{key}"
        for field in dataclasses.fields(engine_of(overlay)):
            if field.metadata:
                default = "" if field.default is dataclasses.MISSING else f"={field.default!r}"
                yield f"engine {overlay.engine}: {field.name}{default}"


def interface():
    lines = {*command_lines("ntru-accel", _cli._parser()), *target_lines(), *overlay_lines()}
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


def test_the_manual_shows_every_public_name():
    """Names of members, flags, keyword-only parameters, targets, options and keys."""
    name = r"\.([a-z]\w*|[A-Z]\w*)$| (--[\w-]+)$|\(\*: (\w+)|^(?:target|engine) (?:\w+: )?(\w+)"
    found = {line: re.search(name, line) for line in interface() if " defaults to " not in line}
    assert sorted(line for line, m in found.items() if m and not is_shown(m[m.lastindex])) == []


def test_every_public_module_is_covered():
    folder = Path(importlib.import_module(PACKAGE).__file__).parent
    public = [path.stem for path in folder.iterdir() if path.is_dir() or path.suffix == ".py"]
    assert sorted(name for name in public if not name.startswith("_")) == SUBMODULES


def other_default_set(patch):
    add = argparse.ArgumentParser.add_argument

    def changed(parser, *flags, **options):
        if parser.prog.endswith("kem keygen") and "--set" in flags:
            options["default"] = "ntruhps2048509"
        return add(parser, *flags, **options)

    patch.setattr(argparse.ArgumentParser, "add_argument", changed)


FAULTS = {
    "target cuda": lambda patch: patch.delitem(by_name.PROCESSORS, "cuda"),
    "cpu: threads": lambda patch: patch.setitem(by_name.PROCESSORS, "cpu", lambda cores=None: 0),
    ".positions": lambda patch: patch.setattr(na.DecryptionFailed, "__init__", Exception.__init__),
    "DIALECTS has": lambda patch: patch.setattr(sves, "DIALECTS", ()),
    "kem keygen --set defaults": other_default_set,
}


@pytest.mark.parametrize("promise", FAULTS)
def test_a_broken_promise_is_noticed(promise, monkeypatch):
    before = interface() & recorded()
    FAULTS[promise](monkeypatch)
    assert any(promise in line for line in before - interface())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | interface())))
