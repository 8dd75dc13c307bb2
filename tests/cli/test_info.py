from ntru_accel._cli import main


def test_info_lists_overlays_and_names_the_remedy_for_a_missing_tool(capsys, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert main(["info"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert any("sparse-256x2" in line for line in lines)
    assert any("target emu" in line and "apt install g++" in line for line in lines)
