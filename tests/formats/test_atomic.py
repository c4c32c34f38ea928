import errno
import os
import stat
import subprocess
import sys

import pytest

from tiepoint import InputError
from tiepoint.formats.atomic import AlreadyExists, write_file, write_files

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def fill_the_disk(file):
    file.write(b"half")
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_full_disk_loses_nothing_and_leaves_nothing(tmp_path):
    old = tmp_path / "old.txt"
    old.write_text("kept")
    with pytest.raises(InputError, match=r"new\.txt: No space left"):
        write_files({old: "replaced", tmp_path / "new.txt": fill_the_disk}, overwrite=True)
    assert old.read_text() == "kept"
    assert list(tmp_path.iterdir()) == [old]


def test_a_file_is_replaced_only_when_told(tmp_path):
    path = tmp_path / "out.txt"
    write_file(path, "første", overwrite=False)
    with pytest.raises(AlreadyExists):
        write_file(path, "second", overwrite=False)
    assert path.read_bytes() == "første".encode()
    write_file(path, b"second", overwrite=True)
    assert path.read_text() == "second"


@posix_only
def test_an_input_is_never_replaced_even_under_another_name(tmp_path):
    source, link = tmp_path / "a.csv", tmp_path / "link.csv"
    source.write_text("input")
    link.symlink_to(source)
    with pytest.raises(InputError, match="is an input"):
        write_file(link, "output", overwrite=True, inputs=[None, source])
    assert source.read_text() == "input"


@posix_only
def test_permissions_and_links_are_those_of_an_ordinary_write(tmp_path):
    ordinary, ours, link = (tmp_path / name for name in ("ordinary", "ours", "link"))
    ordinary.write_text("")
    write_file(ours, "", overwrite=False)
    assert ours.stat().st_mode == ordinary.stat().st_mode
    ours.chmod(0o600)
    link.symlink_to(ours)
    write_file(link, "new", overwrite=True)
    assert (ours.read_text(), stat.S_IMODE(ours.stat().st_mode)) == ("new", 0o600)
    assert link.is_symlink()


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_named(tmp_path):
    tmp_path.chmod(0o500)
    with pytest.raises(InputError, match="Permission denied"):
        write_file(tmp_path / "out.txt", "", overwrite=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/out.txt", "no folder"), (".", "a folder"), ("x" * 300, "Cannot write")],
)
def test_an_impossible_destination_is_explained(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_file(tmp_path / name, "", overwrite=True)


def test_of_two_writers_to_one_name_the_slower_is_refused(tmp_path):
    first, second = tmp_path / "first.txt", tmp_path / "second.txt"

    def overtaken(file):
        write_file(second, "faster", overwrite=False)

    with pytest.raises(AlreadyExists, match=r"second\.txt"):
        write_files({first: "slower", second: overtaken}, overwrite=False)
    assert (list(tmp_path.iterdir()), second.read_text()) == ([second], "faster")


def write_elsewhere(path, content, before=""):
    """In a process of its own."""
    script = (
        f"import os, pathlib, sys; {before}\n"
        "from tiepoint.formats.atomic import write_file\n"
        f"write_file(pathlib.Path(sys.argv[1]), {content}, overwrite=False)"
    )
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)


def test_the_next_write_clears_a_killed_ones_draft_but_no_living_ones(tmp_path):
    def meanwhile(file):
        write_elsewhere(tmp_path / "killed.txt", "lambda file: os._exit(9)")
        assert len(list(tmp_path.glob("*.part"))) == 2
        write_elsewhere(tmp_path / "next.txt", "''")

    write_file(tmp_path / "slow.txt", meanwhile, overwrite=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["next.txt", "slow.txt"]


@posix_only
def test_a_write_that_numpy_cuts_short_gets_its_cause(tmp_path):
    limit = "import numpy, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))"
    done = write_elsewhere(tmp_path / "big.npy", "numpy.zeros(10**5).tofile", limit)
    assert done.stderr.endswith("big.npy: File too large.\n")


@posix_only
def test_a_kill_just_before_the_renaming_leaves_no_empty_file(tmp_path):
    write_elsewhere(
        tmp_path / "out.txt", "'whole'", "pathlib.Path.replace = lambda *_: os._exit(9)"
    )
    assert (tmp_path / "out.txt").read_text() == "whole"
