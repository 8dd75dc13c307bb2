"""Finding and running outside tools."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib.util
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from .._support.errors import BuildError, MissingTool
from .cache import cached

_RTL_EXTRA = "pip install '.[rtl]' in the ntru-accel checkout"
# A compiler names the cause first, and most other tools name it last.
_QUOTED_AT_EACH_END = 30
_START_SECONDS = 1800  # YoWASP compiles a tool before it can tell its version.


@dataclass(frozen=True)
class Tool:
    name: str
    remedy: str
    locate: Callable[[], list[str] | None]
    version_flag: str = "--version"
    prepare: Callable[[], Mapping[str, str]] = dict
    """Called before each run. It returns what the tool needs in its environment."""

    def command(self) -> list[str]:
        command = self.locate()
        if command is None:
            raise MissingTool(f"{self.name} is not installed: {self.remedy}")
        return command

    def version(self) -> str:
        """The first line of the tool's own version text."""
        return self.run([self.version_flag], deadline=_START_SECONDS).strip().partition("\n")[0]

    def run(
        self, arguments: Sequence[str | Path], *, deadline: float, cwd: Path | None = None
    ) -> str:
        """Run the tool without a shell and return its output. `deadline` is in seconds."""
        command = [*self.command(), *map(str, arguments)]
        environment = {**os.environ, **self.prepare()}
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise MissingTool(f"cannot start {self.name}: {error}; {self.remedy}") from error
        with process:
            try:
                output, _ = process.communicate(timeout=deadline)
            except BaseException as error:
                # The whole group, since compilers and make leave children behind.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                if isinstance(error, subprocess.TimeoutExpired):
                    raise BuildError(f"{self.name} did not finish in {deadline:.0f} s") from None
                raise
        if process.returncode:
            failure = f"{self.name} failed with status {process.returncode}"
            if process.returncode < 0:
                failure += f" ({signal.strsignal(-process.returncode)})"
            raise BuildError("\n".join([failure, *_quoted(output)]))
        return output


def _quoted(output: str) -> list[str]:
    lines, kept = output.splitlines(), _QUOTED_AT_EACH_END
    if len(lines) > 2 * kept + 1:
        lines[kept:-kept] = [f"[{len(lines) - 2 * kept:,} lines left out]"]
    return lines


def on_path(*names: str) -> list[str] | None:
    return next(([path] for path in map(shutil.which, names) if path), None)


def _compiler() -> list[str] | None:
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError:
        return None
    if chosen:
        return chosen if shutil.which(chosen[0]) else None
    return on_path("c++", "g++", "clang++")


def _clang() -> list[str] | None:
    if importlib.util.find_spec("ziglang") is None:
        return None
    return [sys.executable, "-m", "ziglang", "clang"]


def yowasp(name: str, remedy: str, program: str) -> Tool:
    """A tool that comes as WebAssembly, in the package yowasp-<program>.

    On its first start YoWASP compiles it, and writes the result in place, where a second process
    may already have it mapped. So that start is a build of our cache, with its lock and its seal.
    """
    module = f"yowasp_{program}"
    launch = f"import sys, {module}; sys.exit({module}.run_{program}(sys.argv[1:]))"

    def locate() -> list[str] | None:
        return [sys.executable, "-c", launch] if importlib.util.find_spec(module) else None

    def compiled() -> dict[str, str]:
        def start_in(folder: Path) -> None:
            dataclasses.replace(tool, prepare=lambda: _yowasp_cache(folder)).version()

        versions = [metadata.version(package) for package in (module, "yowasp-runtime", "wasmtime")]
        notice = f"compiling {name} for this machine, which takes a minute or two the first time"
        entry = cached(module, [*versions, platform.machine()], start_in, notice=notice)
        return _yowasp_cache(entry)

    tool = Tool(name, remedy, locate, "-V", compiled)
    return tool


def _yowasp_cache(folder: Path) -> dict[str, str]:
    # YoWASP works out its default even if that is not used, and fails if the user has no home.
    return dict.fromkeys(("YOWASP_CACHE_DIR", "XDG_CACHE_HOME"), str(folder))


CXX = Tool("a C++ compiler", "apt install g++, or name one in CXX", _compiler)
CLANG = Tool("clang", _RTL_EXTRA, _clang)
VERILATOR = Tool("Verilator", "apt install verilator", lambda: on_path("verilator"))
YOSYS = yowasp("Yosys", _RTL_EXTRA, "yosys")
