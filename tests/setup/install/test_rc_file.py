import os
import resource
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from shellguard.setup.install.rc_file import (
    END,
    START,
    Addition,
    RcFileError,
    add_block,
    block_for,
    remove_block,
    with_block,
    without_block,
)

BLOCK = block_for(["bash"], Path("/opt/one/bin"))
NEWER_BLOCK = block_for(["bash"], Path("/opt/another/bin"))
SAVED_FORMS = {
    "plain": b"alias l=ls\n",
    "empty": b"",
    "only a newline": b"\n",
    "no final newline": b"alias l=ls",
    "ends in a comment": b"alias l=ls\n# the end",
    "ends in a backslash": b"alias l=ls \\",
    "trailing blank lines": b"alias l=ls\n\n\n",
    "crlf": b"alias l=ls\r\nalias m=more\r\n",
    "latin-1": b"# caf\xe9\nalias l=ls\n",
    "byte order mark": b"\xef\xbb\xbf# mine\nalias l=ls\n",
    "quotes a marker": f"echo '{START}'\n".encode(),
}


@pytest.fixture
def rc(home):
    path = home / ".bashrc"
    path.write_bytes(b"alias l=ls\n")
    return path


@pytest.mark.parametrize("saved", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_file_comes_back_byte_for_byte(rc, saved):
    rc.write_bytes(saved)
    added = add_block(rc, BLOCK, None)
    once = rc.read_bytes()
    assert once.startswith(saved) and once.endswith(BLOCK.encode())
    assert subprocess.run(["bash", "-n", rc], check=False).returncode == 0

    added = add_block(rc, BLOCK, added)
    assert rc.read_bytes() == once

    assert remove_block(rc, added)
    assert rc.read_bytes() == saved


@hypothesis_settings(deadline=None)
@given(st.lists(st.sampled_from([b"\n", b"\r", b" ", b"fi"]) | st.binary(max_size=3)).map(b"".join))
def test_any_bytes_survive_an_install_an_upgrade_and_an_uninstall(saved):
    installed, added = with_block(saved, BLOCK, Addition(BLOCK))
    upgraded, added = with_block(installed, NEWER_BLOCK, added)
    assert without_block(upgraded, added) == saved


def test_an_upgrade_leaves_the_block_where_it_stands(rc):
    added = add_block(rc, BLOCK, None)
    rc.write_bytes(rc.read_bytes() + b"alias later=ls\n")
    add_block(rc, NEWER_BLOCK, added)
    assert rc.read_text() == f"alias l=ls\n\n{NEWER_BLOCK}alias later=ls\n"


def test_a_later_line_is_not_joined_to_a_last_line_that_had_no_end(rc):
    rc.write_bytes(b"alias l=ls")
    added = add_block(rc, BLOCK, None)
    rc.write_bytes(rc.read_bytes() + b"alias later=ls\n")
    remove_block(rc, added)
    assert rc.read_text() == "alias l=ls\nalias later=ls\n"


@pytest.mark.parametrize(
    "resaved",
    [BLOCK.replace("\n", "\r\n"), BLOCK.replace("    ", "\t"), BLOCK.rstrip(), "\ufeff" + BLOCK],
    ids=["crlf", "tabs", "no final newline", "byte order mark"],
)
def test_a_block_is_still_ours_after_an_editor_saved_it(rc, resaved):
    rc.write_bytes(resaved.encode())
    add_block(rc, BLOCK, None)
    assert rc.read_bytes() == BLOCK.encode()


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (BLOCK.replace(END + "\n", ""), r"not one pair \(line 2\)"),
        (BLOCK.replace(START + "\n", ""), r"not one pair \(line 10\)"),
        (f"{START}\nalias mine=ls\n{BLOCK}", r"not one pair \(line 2, line 4, line 13\)"),
        (f"{END}\nalias mine=ls\n{START}\n", "not one pair"),
        (BLOCK.replace("\nfi\n", "\nfi\nalias mine=ls\n"), "line 11 is inside"),
    ],
    ids=["no end", "no start", "a stray start", "swapped", "a line of the user's inside"],
)
def test_a_damaged_block_is_reported_and_not_guessed_at(rc, damaged, cause):
    saved = f"alias l=ls\n{damaged}alias later=ls\n"
    rc.write_text(saved)
    with pytest.raises(RcFileError, match=cause):
        add_block(rc, BLOCK, None)
    with pytest.raises(RcFileError, match=cause):
        remove_block(rc, Addition(BLOCK))
    assert rc.read_text() == saved


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_and_modes_stay(home, rc, link):
    rc.chmod(0o640)
    link(rc, linked := home / "linked")
    added = add_block(linked, BLOCK, None)
    assert BLOCK in rc.read_text()
    remove_block(linked, added)
    assert linked.samefile(rc)
    assert (rc.read_text(), rc.stat().st_mode & 0o777) == ("alias l=ls\n", 0o640)


def test_a_file_that_we_made_goes_unless_the_user_wrote_in_it(home):
    untouched, written_in = home / "untouched", home / "written-in"
    additions = {path: add_block(path, BLOCK, None) for path in (untouched, written_in)}
    written_in.write_text(BLOCK + "alias mine=ls\n")
    for path, added in additions.items():
        remove_block(path, added)
    assert not untouched.exists()
    assert written_in.read_text() == "alias mine=ls\n"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rc: rc.chmod(0o444), "read-only"),
        (lambda rc: rc.write_text("alias l=ls\n", encoding="utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_cannot_take_a_block_is_left_alone(rc, spoil, cause):
    spoil(rc)
    saved = rc.read_bytes()
    with pytest.raises(RcFileError, match=f"~/.bashrc was left as it is: .*{cause}"):
        add_block(rc, BLOCK, None)
    assert rc.read_bytes() == saved


def test_a_link_to_nothing_is_not_followed(home):
    (home / ".zshrc").symlink_to("moved")
    with pytest.raises(RcFileError, match="link to moved, which does not exist"):
        add_block(home / ".zshrc", BLOCK, None)
    assert not (home / "moved").exists()


def test_a_write_that_runs_out_of_room_leaves_no_half_block(rc):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(RcFileError, match="File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            add_block(rc, BLOCK, None)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert rc.read_text() == "alias l=ls\n"
