import stat

import pytest

from rtsnn import InputError
from rtsnn.cli.main import main
from rtsnn.protocol.keys import create_pair, load_pair, load_public


def test_keygen_prints_the_public_key_and_hides_the_secret_one(tmp_path, capsys):
    assert main(["keygen", str(tmp_path / "lab.1")]) == 0
    printed = capsys.readouterr().out.strip()
    assert (
        load_public(printed) == load_public(tmp_path / "lab.1.key") == load_pair(tmp_path / "lab.1.key_secret").public
    )
    assert stat.S_IMODE((tmp_path / "lab.1.key_secret").stat().st_mode) == 0o600


def test_a_pair_is_never_overwritten(tmp_path):
    _, secret = create_pair(tmp_path / "a")
    before = secret.read_text()
    with pytest.raises(InputError, match="exists already"):
        create_pair(tmp_path / "a")
    assert secret.read_text() == before


@pytest.mark.parametrize("text", ["", "public-key", 'public-key = "short"', f'public-key = "{"#" * 40}"', "\xff"])
def test_a_damaged_key_is_refused_by_name(tmp_path, text):
    (tmp_path / "bad.key").write_text(text, "latin-1")
    with pytest.raises(InputError, match=r"bad\.key"):
        load_public(tmp_path / "bad.key")


def test_a_public_file_is_not_taken_for_a_secret_one(tmp_path):
    with pytest.raises(InputError, match="no secret key"):
        load_pair(create_pair(tmp_path / "a")[0])
