"""nextpnr and Project X-Ray, unpacked from Debian's packages into the cache.

No released Debian has them yet. apt fetches them from a later suite with a state of its own, so it
needs no root and changes nothing in the system. They bring that suite's C library with them.
"""

from __future__ import annotations

import contextlib
import functools
import json
import platform
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._support.errors import BuildError, MissingTool
from ..._tools.cache import cache_root, cached
from ..._tools.programs import Tool, on_path
from ..._tools.runner import Step
from ..._tools.system import read_table, sha256_of

NEXTPNR, FRAMES_TO_BIT = "nextpnr-himbaechel-xilinx", "xc7frames2bit"

# A suite keeps one version of a package, so none can be pinned. Its signed index has the hashes.
_SUITE = "forky"
_PACKAGES = (NEXTPNR, "prjxray", "prjxray-database")
_RECORDED = (*_PACKAGES, f"{NEXTPNR}-chipdb")  # The last comes with nextpnr.
_TRIED_NEXTPNR = "0.11."
_DEBIAN = "http://deb.debian.org/debian"
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_DEADLINE_SECONDS = 1800

_CHIPS = "usr/share/nextpnr/himbaechel/xilinx"
_DATABASE = "usr/share/prjxray/database/zynq7"
# Other families of chips are most of the packages' size.
_KEPT = (
    *(f"usr/bin/{program}" for program in (NEXTPNR, FRAMES_TO_BIT, "bitread")),
    *("usr/lib/*/*.so*", "usr/lib/python3*", f"{_CHIPS}/chipdb-xc7z*", _DATABASE),
)
_VERSIONS = "packages.json"

_CONTAINER = """\
It works on Debian 12 or later for amd64, with a network. Elsewhere, use such a container:
  docker run -it --platform linux/amd64 -v "$PWD:/src" -w /src python:3.12-bookworm bash
and there, in the ntru-accel checkout:
  pip install -e '.[rtl]' && ntru-accel setup open-flow
On a board, the shipped builds need none of this."""

_APT = Tool("apt-get", "it comes with Debian", lambda: on_path("apt-get"))
_DPKG_DEB = Tool("dpkg-deb", "it comes with Debian", lambda: on_path("dpkg-deb"))


@dataclass(frozen=True)
class Toolchain:
    folder: Path

    @property
    def database(self) -> Path:
        """Project X-Ray's folder for Zynq-7000."""
        return self.folder / _DATABASE

    @property
    def packages(self) -> dict[str, dict[str, str]]:
        """The `version` and `sha256` of each package that decides what a build's bits are."""
        return read_table(self.folder / _VERSIONS)

    @property
    def parts(self) -> list[str]:
        """Those that both Project X-Ray and nextpnr describe."""
        parts = sorted(path.parent.name for path in self.database.glob("*/part.yaml"))
        return [part for part in parts if self.chip(part).is_file()]

    def chip(self, part: str) -> Path:
        """nextpnr's description of a part's die."""
        die = re.match(r"xc7z\d+", part)
        return self.folder / _CHIPS / f"chipdb-{die[0] if die else part}.bin"

    def command(self, program: str) -> list[str]:
        """The system's C library is too old for it, so it starts through its own loader."""
        loader = next(self.folder.glob("usr/lib/*/ld-linux*"))
        path = self.folder / "usr" / "bin" / program
        return [str(loader), "--library-path", str(loader.parent), str(path)]

    def step(
        self,
        name: str,
        program: str,
        arguments: Sequence[str],
        environment: Mapping[str, str] | None = None,
        **details: Any,
    ) -> Step:
        # nextpnr holds a Python of its own, which must leave the sealed folder as it is.
        python = {"PYTHONHOME": str(self.folder / "usr"), "PYTHONPATH": ""}
        environment = {**(environment or {}), **python, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [*self.command(program), *arguments]
        return Step(name, command, environment, release=json.dumps(self.packages), **details)


def installed() -> Toolchain:
    """Raises MissingTool unless `install` has run."""
    return _found(cache_root())


def install() -> Toolchain:
    """Fetch the tools, unless the cache has them whole."""
    with contextlib.suppress(MissingTool):
        return installed()
    tools = _entry(_fetch, notice=f"fetching nextpnr and Project X-Ray from Debian {_SUITE}")
    if tools.folder.parent != cache_root():
        raise BuildError(
            f"cannot install in {cache_root()}: set NTRU_ACCEL_CACHE to a folder that is writable "
            "and has 1 GB free"
        )
    version = tools.packages[NEXTPNR]["version"]
    if not version.startswith(_TRIED_NEXTPNR):
        warnings.warn(
            f"this is nextpnr {version}, and only {_TRIED_NEXTPNR}x has been tried; "
            "a build still gives no .bit that fails its proof",
            stacklevel=2,
        )
    return tools


@functools.cache  # Checking the seal reads 200 MB.
def _found(_cache: Path) -> Toolchain:
    def refuse(_folder: Path) -> None:
        raise MissingTool(
            "nextpnr and Project X-Ray are not installed: run `ntru-accel setup open-flow`"
        )

    return _entry(refuse)


def _entry(build: Callable[[Path], None], notice: str = "") -> Toolchain:
    inputs = [_SUITE, *_PACKAGES, *_KEPT, platform.machine()]
    return Toolchain(cached("xc7-tools", inputs, build, notice=notice))


def _fetch(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        try:
            archives = _download(scratch / "apt")
            for archive in archives:
                _DPKG_DEB.run(["--extract", archive, scratch], deadline=_DEADLINE_SECONDS)
        except (BuildError, MissingTool) as error:
            raise BuildError(f"cannot install the open flow: {error}\n{_CONTAINER}") from None
        for path in [path for pattern in _KEPT for path in scratch.glob(pattern)]:
            place = folder / path.relative_to(scratch)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, place)
        for link in [path for path in folder.glob("usr/**/*") if path.is_symlink()]:
            if link.readlink().is_absolute():  # The seal must not depend on the system's files.
                link.unlink()
        described = dict(_describe(a) for a in archives if a.name.split("_")[0] in _RECORDED)
        (folder / _VERSIONS).write_text(json.dumps(described))


def _describe(archive: Path) -> tuple[str, dict[str, str]]:
    name, version = _DPKG_DEB.run(["--show", archive], deadline=_DEADLINE_SECONDS).split()[-2:]
    return name, {"version": version, "sha256": sha256_of(archive)}


def _download(state: Path) -> list[Path]:
    """The packages and all that they need. Proxies and the like are those of the system's apt."""
    _APT.command()
    if not _KEYRING.is_file():
        raise MissingTool(f"there is no {_KEYRING}: apt install debian-archive-keyring")
    for name in ("lists/partial", "archives/partial", "empty"):
        (state / name).mkdir(parents=True)
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    files = {
        "status": "",  # Nothing counts as installed.
        "sources.list": f"deb [signed-by={_KEYRING} target=Packages] {_mirror()} {_SUITE} main\n",
        "apt.conf": "".join(f"#clear APT::Update::{hook};\n" for hook in hooks),
    }
    for name, text in files.items():
        (state / name).write_text(text)
    settings = {
        **dict.fromkeys(("Dir::State", "Dir::Cache", "Dir::Log"), state),
        **dict.fromkeys(("Dir::Etc::SourceParts", "Dir::Etc::PreferencesParts"), state / "empty"),
        **dict.fromkeys(("Dir::State::status", "Dir::Etc::Preferences"), state / "status"),
        "Dir::State::Lists": state / "lists",
        "Dir::Cache::Archives": state / "archives",
        "Dir::Etc::SourceList": state / "sources.list",
        "APT::Default-Release": "",
        "APT::Get::AllowUnauthenticated": "false",
        "Acquire::AllowInsecureRepositories": "false",
        "Acquire::AllowWeakRepositories": "false",
    }
    options = ["-q", "-c", str(state / "apt.conf")]
    options += [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
    fetch = ["install", "--yes", "--download-only", "--no-install-recommends", *_PACKAGES]
    for action in (["update", "--error-on=any"], fetch):
        _APT.run([*options, *action], deadline=_DEADLINE_SECONDS)
    return sorted(state.glob("archives/*.deb"))


def _mirror() -> str:
    """The one from which this system takes its own release, if that is a Debian."""
    system: dict[str, str] = {}
    with contextlib.suppress(OSError):
        system = platform.freedesktop_os_release()
    if system.get("ID") != "debian":
        return _DEBIAN
    question = ["indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]
    sources = (line.partition(" ") for line in _APT.run(question, deadline=60).splitlines())
    own = (system.get("VERSION_CODENAME"), "stable", "testing", "unstable", "sid")
    mirrors = [uri for release, _, uri in sources if release in own]
    # Other vendors name their suites after Debian's too.
    return next((uri for uri in mirrors if re.search(r"/debian(\.list)?/?$", uri)), _DEBIAN)
