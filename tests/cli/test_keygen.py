import os
import stat
from pathlib import Path

import pytest

from limits import snapshot
from ntru_accel import sves
from support import KEY_DIALECTS


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("dialect", KEY_DIALECTS)
def test_writes_the_dialects_own_bytes(cli, dialect):
    cli.succeeds(f"keygen alice --set ees443ep1 --dialect {dialect}")
    assert sorted(os.listdir()) == ["alice.key", "alice.pub"]
    key = sves.PrivateKey.from_bytes(Path("alice.key").read_bytes(), Path("alice.pub").read_bytes())
    assert (key.parameter_set, key.dialect) == ("EES443EP1", dialect)
    assert mode("alice.key") == 0o600


@pytest.mark.parametrize("existing", ["alice.key", "alice.pub"])
def test_overwrites_only_when_asked(cli, existing):
    Path(existing).write_bytes(b"precious")
    os.chmod(existing, 0o644)
    assert "--force" in cli.fails("keygen alice")
    assert (os.listdir(), Path(existing).read_bytes()) == ([existing], b"precious")
    cli.succeeds("keygen alice --force")
    assert Path(existing).read_bytes() != b"precious"
    assert mode("alice.key") == 0o600


@pytest.mark.parametrize("command", ["keygen", "kem keygen"])
def test_force_does_not_replace_a_write_protected_key(cli, command):
    cli.succeeds(f"{command} alice")
    os.chmod("alice.key", 0o400)
    before = snapshot(Path())
    assert "alice.key: Permission denied" in cli.fails(f"{command} alice --force")
    assert snapshot(Path()) == before


def test_a_pair_cannot_be_one_file(cli):
    os.symlink("alice.key", "alice.pub")
    assert "both name one file" in cli.fails("keygen alice --force")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("keygen alice --set EES1", "unknown parameter set 'EES1'"),
        ("keygen alice --dialect java", "unknown dialect 'java'"),
        ("keygen absent/alice", "absent/alice.pub: No such file"),
        ("keygen ./", "must end in a file name"),
    ],
)
def test_failure_leaves_nothing(cli, command, complaint):
    assert complaint in cli.fails(command)
    assert os.listdir() == []
