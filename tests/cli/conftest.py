import pytest

from ntru_accel._cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs commands in an empty folder."""
    monkeypatch.chdir(tmp_path)

    class Cli:
        def succeeds(self, command):
            status, (output, errors) = main(command.split()), capfd.readouterr()
            assert (status, errors) == (0, "")
            return output

        def fails(self, command, status=1):
            """Return the one line of complaint."""
            assert main(command.split()) == status
            (line,) = capfd.readouterr().err.splitlines()
            assert line.startswith("ntru-accel: ")
            return line

    return Cli()
