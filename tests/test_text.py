import re

import pytest

from envcheck.text import ESCAPES, decode

LOG = "两张卡，驱动 535。\nOSError: [WinError 126] 找不到指定的模块。Error loading cudnn64_8.dll\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "gbk"])
@pytest.mark.parametrize(
    "text", [LOG, "torch==2.4.1\n", "# 依赖\npaddlepaddle-gpu==2.6.2\n", "# coding: gbk\n显存不足\n"]
)
def test_a_file_is_read_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("stray", [b"\xff\xfe\x80", b"\xe9 \xb0 "])
def test_stray_bytes_cost_only_themselves(stray):
    assert decode(LOG.encode() + stray + LOG.encode()).count(LOG) == 2


def test_windows_1252_is_not_taken_for_chinese_beside_ordinary_lines():
    text = decode("Größe überschritten: é\nCUDA out of memory\n".encode("cp1252"))
    assert text.replace("\ufffd", "").isascii() and "CUDA out of memory" in text


def test_escapes():
    assert re.sub(ESCAPES, "", "\x1b[1;31ma\x1b[0m\x1b(B\x1b]0;title\x07b\x1b]8;;http://c\x1b\\c\x1b[?25l") == "abc"
