import pytest

from mscspark import __version__
from mscspark.cli import COMMANDS


def test_version(cli):
    assert cli("--version").out == f"mscspark {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example_that_can_be_pasted(cli, command):
    example = cli(command, "-h").out.partition("Example: ")[2].partition("\n\n")[0]
    assert example.startswith(f"mscspark {command} ") and "\n" not in example


def test_a_failure_of_the_file_system_gets_one_line(cli, tmp_path):
    (tmp_path / "file").touch()
    result = cli("sample", "out", "-o", tmp_path / "file" / "folder" / "sheet.csv")
    assert result.code and result.err.count("\n") == 1 and str(tmp_path / "file") in result.err
