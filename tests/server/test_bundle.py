"""Zips and bot.toml, as people really make them."""

import io
import os
import stat
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle
from simplerace_server.launch.processes import LOG_BYTES, CappedLog


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data


def link():
    member = zipfile.ZipInfo("data")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    "names",
    [
        pytest.param(["bot.py", "lib/a.py"], id="flat"),
        pytest.param(["./bot.py", "./lib/a.py"], id="dots"),
        pytest.param(["x/", "x/y/bot.py", "x/y/lib/a.py"], id="wrappers"),
        pytest.param(["x/bot.py", "x/lib/a.py", "__MACOSX/x/._bot.py", ".DS_Store"], id="mac"),
        pytest.param(["x\\", "x\\bot.py", "x\\lib\\a.py"], id="backslashes"),
    ],
)
def test_ways_of_zipping_give_the_same_files(names):
    assert bundle.read_zip(zipped(dict.fromkeys(names, b""))) == {"bot.py": b"", "lib/a.py": b""}


@pytest.mark.parametrize(
    ("names", "words"),
    [
        pytest.param(["../bot.py"], "outside", id="parent"),
        pytest.param(["a\\..\\..\\bot.py"], "outside", id="parent-with-backslashes"),
        pytest.param(["/bot.py"], "outside", id="absolute"),
        pytest.param(["C:\\bot.py"], "outside", id="drive"),
        pytest.param(["wrapper/C:/bot.py"], "outside", id="drive-in-a-wrapper"),
        pytest.param([link()], "is a link", id="link"),
        pytest.param(["a/" * 40 + "b"], "too long", id="deep"),
        pytest.param(["a", "a/b"], "both a file and a folder", id="clash"),
        pytest.param(map(str, range(bundle.MAX_FILES + 1)), "5000 files", id="many"),
    ],
)
def test_unsafe_zips_are_refused(names, words):
    with pytest.raises(UserError, match=words):
        bundle.read_zip(zipped(dict.fromkeys(names, b"")))


@pytest.mark.parametrize(("declared", "words"), [(2**31, "200 MB"), (10, "cannot be read")])
def test_a_bomb_is_refused_whatever_size_it_declares(declared, words):
    data = bytearray(zipped({"bot.py": bytes(2**20)}).getvalue())
    size_at = data.rindex(b"PK\1\2") + 24
    data[size_at : size_at + 4] = declared.to_bytes(4, "little")
    with pytest.raises(UserError, match=words):
        bundle.read_zip(io.BytesIO(data))


@given(st.data())
def test_a_damaged_zip_gives_only_a_value_error(tmp_path_factory, data):
    damaged = bytearray(zipped({"bot.py": b"print(1)" * 9}).getvalue())
    for at in data.draw(st.lists(st.integers(0, len(damaged) - 1), min_size=1, max_size=4)):
        damaged[at] ^= data.draw(st.integers(1, 255))
    path = tmp_path_factory.getbasetemp() / "damaged.zip"
    path.write_bytes(damaged)
    with suppress(UserError):
        assert set(bundle.read_zip(path).values()) <= {b"print(1)" * 9, b""}


def test_scripts_are_mended_and_data_is_not(tmp_path):
    bundle.write_files({"go": b"#!/bin/sh\r\n", "a/b.sh": b"x\r\n", "weights": b"\r\n"}, tmp_path)
    written = [(tmp_path / name).read_bytes() for name in ("go", "a/b.sh", "weights")]
    assert written == [b"#!/bin/sh\n", b"x\n", b"\r\n"]
    assert os.access(tmp_path / "go", os.X_OK)


def test_a_manifest_from_notepad():
    manifest = bundle.parse_manifest(b'\xef\xbb\xbfbuild = "make"\r\nrun = "./bot"\r\n')
    assert (manifest.build, manifest.run) == ("make", "./bot")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        pytest.param(b'Run = "x"', "unknown key 'Run'; did you mean run", id="wrong-key"),
        pytest.param(b'build = "x"', "run is missing", id="no-run"),
        pytest.param(b'run = ["x"]', "use a text", id="list"),
        pytest.param(b"run = java Bot", "not valid TOML.*line 1", id="no-quotes"),
        pytest.param('run = "x"'.encode("utf-16"), "save it as UTF-8", id="utf-16"),
        pytest.param(b"run = " + b"[" * 9000, "not valid TOML", id="nested"),
        pytest.param(b"#" * 70_000, "is over", id="huge"),
    ],
)
def test_a_wrong_manifest_is_explained(data, words):
    with pytest.raises(UserError, match=words):
        bundle.parse_manifest(data)


@pytest.mark.parametrize(
    ("names", "run"),
    [
        (["util.py", "bot.py"], 'python "./bot.py"'),
        (["my bot.py", "lib/a.py"], 'python "./my bot.py"'),  # cmd.exe knows no single quotes
        (["$HOME.py"], "python './$HOME.py'"),
        (["🚗.py"], 'python "./🚗.py"'),
    ],
)
def test_the_default_manifest(names, run):
    assert bundle.find_bot(zipped(dict.fromkeys(names, b"")).getvalue()).manifest.run == run


def test_two_scripts_need_a_manifest():
    with pytest.raises(UserError, match=r"no bot\.toml"):
        bundle.find_bot(zipped({"a.py": "", "b.py": ""}).getvalue())


def test_a_log_keeps_both_ends_and_no_control_characters():
    log = CappedLog()
    for data in (b"first\x1b[2J", bytes(10 * LOG_BYTES), b"last\r\n"):
        log.add(data)
    text = log.text()
    assert text.startswith("first\ufffd[2J")
    assert text.endswith("last\n")
    assert LOG_BYTES < len(text) < LOG_BYTES + 50


def test_a_zip_that_lost_bytes_from_its_middle_is_refused():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("bot.py", "import simplerace")
    data = packed.getvalue()
    with pytest.raises(UserError, match="cannot be read"):
        bundle.read_zip(io.BytesIO(data[:10] + data[11:]))
