"""`setup open-flow`. The only archive that these tests offer apt is a folder of their own."""

import hashlib
import shutil

import pytest

from ntru_accel._cli import main
from ntru_accel._flows.xc7 import toolchain
from support import unavailable
from tiny_build import open_tools


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def test_the_second_time_it_runs_no_program(monkeypatch, capsys):
    tools = open_tools()
    monkeypatch.setenv("PATH", "")
    assert main(["setup", "open-flow"]) == 0
    assert str(tools.folder) in capsys.readouterr().out


@pytest.mark.usefixtures("empty_cache")
def test_a_build_without_the_tools_names_the_command(tmp_path, capsys):
    assert main(["build", "sparse-16", "--board", "pynq-z2", "--flow", "open"]) == 1
    assert "ntru-accel setup open-flow" in capsys.readouterr().err
    assert not (tmp_path / "build").exists()


@pytest.mark.usefixtures("empty_cache")
def test_without_apt_it_gives_a_container_recipe(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["setup", "open-flow"]) == 1
    error = capsys.readouterr().err
    assert "apt-get is not installed" in error
    assert "docker run" in error


@pytest.mark.usefixtures("empty_cache")
def test_an_unsigned_archive_is_refused_though_the_system_allows_it(tmp_path, monkeypatch, capsys):
    if not shutil.which("apt-get"):
        unavailable("there is no apt")
    suite = tmp_path / "archive" / "dists" / "forky"
    index = suite / "main" / "binary-amd64" / "Packages"
    index.parent.mkdir(parents=True)
    index.touch()
    listed = f"{hashlib.sha256().hexdigest()} 0 {index.relative_to(suite)}"
    (suite / "Release").write_text(f"Suite: forky\nComponents: main\nSHA256:\n {listed}\n")
    (tmp_path / "lax.conf").write_text('Acquire::AllowInsecureRepositories "true";\n')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "lax.conf"))
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setattr(toolchain, "_mirror", (tmp_path / "archive").as_uri)
    assert main(["setup", "open-flow"]) == 1
    errors = [line for line in capsys.readouterr().err.splitlines() if line.startswith("E:")]
    assert "is not signed" in errors[0]


def test_the_mirror_is_the_system_s_own(tmp_path, monkeypatch):
    if not shutil.which("apt-get"):
        unavailable("there is no apt")
    sources = ("deb file:/vendor/apt bookworm main", "deb file:/mirror/debian bookworm main")
    (tmp_path / "sources.list").write_text("\n".join(sources))
    (tmp_path / "apt.conf").write_text(f'Dir::Etc "{tmp_path}";\n')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    system = {"ID": "debian", "VERSION_CODENAME": "bookworm"}
    monkeypatch.setattr(toolchain.platform, "freedesktop_os_release", lambda: system)
    assert toolchain._mirror() == "file:/mirror/debian/"
    system["ID"] = "ubuntu"
    assert "debian.org" in toolchain._mirror()
