import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from envcheck.errors import InputError
from envcheck.reports.write import check_destination, save

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("socket.gethostname", lambda: "wren.acme.com")


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def test_the_default_name_hides_the_host_and_overwrites_nothing(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "20260101-000000")
    paths = [save(text, None) for text in ("one", "二")]
    assert paths == ["envcheck-report-20260101-000000.md", "envcheck-report-20260101-000000-2.md"]
    assert [Path(path).read_text(encoding="utf-8") for path in paths] == ["one", "二"]
    assert len(os.listdir()) == 2


def test_a_named_file_is_replaced():
    Path("my 报告.md").write_text("old")
    assert save("new", "my 报告.md") == "my 报告.md"
    assert [path.read_text() for path in Path().iterdir()] == ["new"]


def test_runs_that_share_a_folder_never_collide():
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(lambda number: save(str(number), "fleet/today/"), range(40)))
    assert [Path(path).read_text() for path in paths] == [str(number) for number in range(40)]
    assert all(name.startswith("envcheck-report-wren-") for name in os.listdir("fleet/today"))


def test_an_existing_folder_needs_no_slash():
    os.mkdir("fleet")
    assert Path(save("text", "fleet")).parent == Path("fleet")


def test_a_host_name_cannot_leave_the_folder(monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "a/b c")
    assert Path(save("text", "fleet/")).name.startswith("envcheck-report-a_b_c-")


@linux
def test_others_can_read_the_file_as_the_umask_allows():
    before = os.umask(0o027)
    try:
        assert stat.S_IMODE(os.stat(save("text", "fleet/")).st_mode) == 0o640
    finally:
        os.umask(before)


@linux
def test_a_link_and_a_pipe_are_written_through():
    os.symlink("target.md", "link.md")
    save("text", "link.md")
    assert os.path.islink("link.md") and Path("target.md").read_text() == "text"
    os.mkfifo("pipe")
    check_destination("pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(Path("pipe").read_text)
        save("text", "pipe")
    assert received.result() == "text" and Path("pipe").is_fifo()


@pytest.mark.parametrize("destination", [None, "new.md", "new/folder/", "."])
def test_checking_leaves_nothing(destination):
    check_destination(destination)
    assert os.listdir() == []


@pytest.mark.parametrize("destination", ["", "a\0", "none/a.md", "file/a.md"])
def test_a_file_without_a_folder_is_refused_before_the_check(destination):
    Path("file").touch()
    with pytest.raises(InputError, match="-o"):
        check_destination(destination)


@linux
@pytest.mark.parametrize("destination", ["none/a.md", "file/a.md", "file/", "file/a/", "x" * 300])
def test_a_place_that_cannot_be_written_is_refused(destination):
    Path("file").touch()
    with pytest.raises(InputError, match="-o"):
        save("text", destination)
    assert os.listdir() == ["file"]


@pytest.mark.parametrize("destination", [None, "old.md", "./", "new/folder/"])
def test_a_full_disk_leaves_what_was_there(monkeypatch, destination):
    Path("old.md").write_text("old")
    monkeypatch.setattr("os.fsync", failing(errno.ENOSPC))
    with pytest.raises(InputError, match="No space left"):
        save("new", destination)
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["old"]


@linux
def test_a_write_that_the_kernel_stops_halfway_leaves_what_was_there():
    Path("old.md").write_text("old")
    script = (
        "import resource; from envcheck.reports.write import save;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); save('x' * 50_000, 'old.md')"
    )
    root = str(Path(__file__).parents[2])
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], capture_output=True, text=True, env={**os.environ, "PYTHONPATH": root}
    )
    assert "InputError: cannot write the report to old.md: File too large" in done.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
