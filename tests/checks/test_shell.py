import subprocess

import pytest

from envcheck.facts import Facts, Host, Library, Python
from envcheck.fixes import shell
from envcheck.fixes.supply import off_the_path

CMD, POWERSHELL = Host("windows", shell="cmd"), Host("windows", shell="powershell")


@pytest.mark.parametrize("folder", ["/opt/my libs", "/数据/库", "/a'b\"c", "/$(touch x)`id`;&|*"])
def test_a_folder_stays_one_word_in_a_real_shell(folder):
    for before, after in (("", folder), ("/old", f"{folder}:/old")):
        script = shell.put_first(Host(), folder) + '\nprintf %s "$LD_LIBRARY_PATH"'
        assert subprocess.check_output(["sh", "-c", script], env={"LD_LIBRARY_PATH": before}).decode() == after


def test_windows_shells_get_their_own_syntax():
    python = Python(r"C:\Program Files\Python\python.exe")
    assert shell.pip(Facts("live", host=CMD, python=python), "install", "numpy<2") == (
        r'"C:\Program Files\Python\python.exe" -m pip install "numpy<2"'
    )
    assert shell.pip(Facts("live", host=POWERSHELL, python=python), "install", "numpy<2") == (
        r"& 'C:\Program Files\Python\python.exe' -m pip install 'numpy<2'"
    )
    assert shell.put_first(CMD, r"D:\a b") == r'set "PATH=D:\a b;%PATH%"'
    assert shell.put_first(POWERSHELL, r"D:\it's") == r"$env:PATH = 'D:\it''s;' + $env:PATH"
    assert shell.set_variable(POWERSHELL, "X", "0") == "$env:X = '0'"
    assert shell.set_variable(CMD, "X", '0" & calc & "%Y%') == 'set "X=0? & calc & ?%%Y%%"'


@pytest.mark.parametrize(
    "before, after",
    [("/a/libcublas.so", None), (":/a/libcublas.so", None), ("/b.so:/a/libcublas.so c.so", "/b.so:c.so")],
)
def test_only_the_library_at_fault_leaves_ld_preload(before, after):
    (action,) = off_the_path(Facts("live", environment={"LD_PRELOAD": before}), Library("cublas", "/a/libcublas.so"))
    assert (action.name, action.value) == ("LD_PRELOAD", after)


def test_a_version_limit_is_quoted_for_every_shell_where_the_system_is_unknown():
    assert [shell.quote("numpy<2", Host(system)) for system in ("", "linux")] == ['"numpy<2"', "'numpy<2'"]
