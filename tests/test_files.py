import os
import subprocess
import sys

import pytest

from stsemi.errors import InputError
from stsemi.files import RECORD, Writer, check_outputs, replacing, write_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and signals")


def test_own_output_may_be_replaced_until_it_is_edited(tmp_path):
    out = tmp_path / "new" / "out.csv"
    for text in ("one", "two", "one"):
        write_text(out, text, check_outputs([out]))
    assert len((out.parent / RECORD).read_text().splitlines()) == 2
    out = out.parent.rename(tmp_path / "moved") / out.name
    check_outputs([out])
    out.write_text("typed in")
    with pytest.raises(InputError, match=r"not created by stsemi.*`force=True`"):
        check_outputs([out])
    check_outputs([out], force=True)


def test_an_output_keeps_its_source_when_the_project_is_moved(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    writer = check_outputs([old / "out/a.csv"], writer="label", source=old / "in.csv")
    write_text(old / "out/a.csv", "text", writer)
    old.rename(new)
    check_outputs([new / "out/a.csv"], writer="label", source=new / "in.csv")
    with pytest.raises(InputError, match="the output of stsemi label for another file;"):
        check_outputs([new / "out/a.csv"], writer="label", source=old / "in.csv")
    assert "/" not in (new / "out" / RECORD).read_text()


def test_a_copy_that_the_user_set_aside_is_theirs(tmp_path):
    write_text(tmp_path / "out.csv", "text", Writer("stsemi"))
    (tmp_path / "kept.csv").write_text("text")
    with pytest.raises(InputError, match="`force=True`"):
        check_outputs([tmp_path / "kept.csv"])


@posix
@pytest.mark.parametrize("name", ["data.csv", "soft", "hard", "absent/../data.csv"])
def test_an_input_is_never_replaced(tmp_path, name):
    data = tmp_path / "data.csv"
    write_text(data, "text")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for source in (data, tmp_path / "soft"):
        with pytest.raises(InputError, match="the input"):
            check_outputs([tmp_path / name], [tmp_path / "gone", source], force=True)


def test_a_place_that_cannot_take_a_file_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a regular file"):
        check_outputs([tmp_path], force=True)
    with pytest.raises(InputError, match="not a folder"):
        check_outputs([tmp_path / "file" / "below" / "out"], force=True)
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write anywhere
    with pytest.raises(InputError, match="is read-only; choose another --diagrams"):
        check_outputs([tmp_path / "new" / "out"], option="--diagrams")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    out, plain = tmp_path / "out", tmp_path / "plain"
    plain.touch()
    write_text(out, "old")
    assert out.stat().st_mode == plain.stat().st_mode
    out.chmod(mode)
    write_text(out, "new")
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("new", mode)


@posix
@pytest.mark.parametrize(
    ("folder_mode", "file_mode", "expected"),
    [(0o755, 0o644, 0o664), (0o755, 0o640, 0o660), (0o755, 0o600, 0o600), (0o700, 0o644, 0o600)],
)
def test_an_output_is_no_more_readable_than_its_input(tmp_path, folder_mode, file_mode, expected):
    data, out = tmp_path / "in/data.csv", tmp_path / "out.csv"
    for path, mode in {data: file_mode, out: 0o664}.items():
        write_text(path, "text")
        path.chmod(mode)
    data.parent.chmod(folder_mode)
    write_text(out, "new", check_outputs([out], [data], force=True))
    assert out.stat().st_mode & 0o777 == expected


@posix
def test_a_killed_writers_scratch_file_goes_and_a_running_ones_stays(tmp_path):
    killed = (
        "import os, pathlib, stsemi.files\n"
        f"with stsemi.files.replacing(pathlib.Path({str(tmp_path / 'a.csv')!r})): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed], check=True)
    assert len(list(tmp_path.glob(".stsemi-*"))) == 1
    (tmp_path / f".stsemi-{'0' * 32}.csv").touch()
    (tmp_path / ".stsemi-notes").touch()
    with replacing(tmp_path / "b.csv") as scratch:
        scratch.write_text("running")
        write_text(tmp_path / "c.csv", "")
    assert (tmp_path / "b.csv").read_text() == "running"
    assert [path.name for path in tmp_path.glob(".stsemi-*")] == [".stsemi-notes"]
