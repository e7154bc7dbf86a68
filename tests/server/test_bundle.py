"""What people hand in: the bot is found, or the refusal fits the files."""

import gzip
import hashlib
import io
import json
import os
import stat
import tarfile
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle
from simplerace_server.launch.processes import LOG_BYTES, CappedLog
from tests.support import refused

BOT = "from simplerace import run\nrun(lambda s: (1, 0))\n"
LINK = object()
NOTEBOOK = json.dumps({"cells": [{"source": [BOT]}], "nbformat": 4}, indent=1)
JAVA = "import simplerace.Client;\npublic class Bot {\n}\n"


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            if content is LINK:
                member.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(
                member, "elsewhere" if content is LINK else content, zipfile.ZIP_DEFLATED
            )
    return data.getvalue()


def read_zip(data):
    return bundle.read_zip(io.BytesIO(data))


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
    assert read_zip(zipped(dict.fromkeys(names, b""))) == {"bot.py": b"", "lib/a.py": b""}


@pytest.mark.parametrize(
    ("names", "code"),
    [
        pytest.param(["../bot.py"], "path_outside_zip", id="parent"),
        pytest.param(["a\\..\\..\\bot.py"], "path_outside_zip", id="parent-with-backslashes"),
        pytest.param(["/bot.py"], "path_outside_zip", id="absolute"),
        pytest.param(["C:\\bot.py"], "path_outside_zip", id="drive"),
        pytest.param(["wrapper/C:/bot.py"], "path_outside_zip", id="drive-in-a-wrapper"),
        pytest.param(["a/" * 40 + "b"], "path_too_long", id="deep"),
        pytest.param(["a", "a/b"], "path_clash", id="clash"),
        pytest.param(map(str, range(bundle.MAX_FILES + 1)), "bot_too_large", id="many"),
    ],
)
def test_unsafe_zips_are_refused(names, code):
    with refused(code):
        read_zip(zipped(dict.fromkeys(names, b"")))


def test_a_link_is_refused():
    with refused("link_in_bot"):
        read_zip(zipped({"data": LINK}))


@pytest.mark.parametrize(("declared", "code"), [(2**31, "bot_too_large"), (10, "damaged_zip")])
def test_a_bomb_is_refused_whatever_size_it_declares(declared, code):
    data = bytearray(zipped({"bot.py": bytes(2**20)}))
    size_at = data.rindex(b"PK\1\2") + 24
    data[size_at : size_at + 4] = declared.to_bytes(4, "little")
    with refused(code):
        bundle.read_zip(io.BytesIO(data))


@given(st.data())
def test_a_damaged_zip_gives_only_a_value_error(tmp_path_factory, data):
    damaged = bytearray(zipped({"bot.py": b"print(1)" * 9}))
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
    assert bundle.find_bot(zipped(dict.fromkeys(names, b""))).manifest.run == run


def test_two_scripts_need_a_manifest():
    with refused("unclear_script"):
        bundle.find_bot(zipped({"a.py": "", "b.py": ""}))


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
    with refused("damaged_zip"):
        bundle.read_zip(io.BytesIO(data[:10] + data[11:]))


def tarred():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("bot.py"))
    return data.getvalue()


def every_form(given, tmp_path):
    """As a request's body, as a file, and if it is many files as a folder."""
    data = zipped(given) if type(given) is dict else given
    data = data.encode() if type(data) is str else data
    (tmp_path / "handed-in").write_bytes(data)
    if type(given) is not dict:
        return [data, tmp_path / "handed-in"]
    for name, content in given.items():
        path = tmp_path / "folder" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is LINK:
            path.symlink_to("elsewhere")
        else:
            path.write_bytes(content.encode() if type(content) is str else content)
    return [data, tmp_path / "handed-in", tmp_path / "folder"]


def python(name):
    return f'python "./{name}"'


VENV = {"any/pyvenv.cfg": "", "any/bin/python": LINK, "any/lib/pip/main.py": BOT}
DRIVE = {"drive.py": BOT, "b.py": BOT}
TOML = 'run = "python drive.py"'
FOUND = {
    "bom": ("\ufeff" + BOT, python("bot.py"), "bot.py"),
    "syntax-error": (f"# Mine\n{BOT}def act(\n", python("bot.py"), "bot.py"),
    "long": (BOT + "x = 1\n" * 50_000, python("bot.py"), "bot.py"),
    "python-that-holds-c": (f"'''\n#include <a.h>\n'''\n{BOT}", python("bot.py"), "bot.py"),
    "main": ({"main.py": BOT, "helper.py": ""}, python("main.py"), "main.py helper.py"),
    "calls-run": ({"a.py": "def run(): 0", "z.py": BOT}, python("z.py"), "a.py z.py"),
    "txt": (DRIVE | {"bot.toml.txt": TOML}, "python drive.py", "drive.py b.py"),
    "capitals": (DRIVE | {"Bot.TOML": TOML}, "python drive.py", "drive.py b.py"),
    "report": ({"x/my/bot.py": BOT, "x/report.pdf": ""}, python("bot.py"), "bot.py"),
    "plots": ({"my/bot.py": BOT, "plot.py": "import pylab"}, python("bot.py"), "bot.py"),
    "package": ({"my/bot.py": BOT, "go.py": "import my.bot"}, python("go.py"), "go.py my/bot.py"),
    "venv": ({"bot.py": BOT} | VENV, python("bot.py"), "bot.py"),
    "venv-beside": ({"my/bot.py": BOT} | VENV, python("bot.py"), "bot.py"),
    "venv-around": (
        {"bot.py": BOT, "lib/mine.py": "", "pyvenv.cfg": "", "bin/python": LINK, "lib64": LINK},
        python("bot.py"),
        "bot.py lib/mine.py",
    ),
    "conda": ({"bot.py": BOT, "e/conda-meta/a": "", "e/bin/a": LINK}, python("bot.py"), "bot.py"),
    "needed-modules": (
        {"bot.toml": 'run = "node a"', "node_modules/m/i.js": "", "node_modules/.bin/m": LINK},
        "node a",
        "node_modules/m/i.js",
    ),
    "stray-modules": ({"bot.py": BOT, "node_modules/m": LINK}, python("bot.py"), "bot.py"),
}


@pytest.mark.parametrize(("given", "run", "names"), FOUND.values(), ids=FOUND)
def test_the_bot_is_found_in_every_form(tmp_path, given, run, names):
    hashes = set()
    for source in every_form(given, tmp_path):
        found = bundle.find_bot(source)
        assert (found.manifest.run, set(found.files())) == (run, {"bot.toml", *names.split()})
        hashes.add(bundle.pack(found.files()).sha256)
    assert len(hashes) == 1


NO_BOTS = {
    "notebook": NOTEBOOK,
    "long-notebook": json.dumps({"cells": [BOT] * 10_000}, indent=1),
    "zipped-notebook": {"a.ipynb": NOTEBOOK, "a.pdf": ""},
    "renamed-notebook": {"bot.py": NOTEBOOK},
    "tar": tarred(),
    "tar-gz": gzip.compress(tarred()),
    "rar": b"Rar!\x1a\7\0",
    "pdf": "%PDF-1.4\nimport x\n",
    "rich-text": "{\\rtf1\n" + BOT,
    "markdown": f"```python\n{BOT}```\n",
    "docx": {"[Content_Types].xml": "", "word/document.xml": ""},
    "jar": {"META-INF/MANIFEST.MF": "", "Bot.class": ""},
    "zip-in-a-zip": {"my.zip": zipped({"bot.py": BOT})},
    "java": JAVA,
    "c": '#include "simplerace.h"\nint main() {}\n',
    "javascript": 'import { run } from "./simplerace.js"\n',
    "zipped-java": {"Bot.java": JAVA, "a.pdf": ""},
    "utf-16": BOT.encode("utf-16"),
    "zipped-utf-16": {"bot.py": BOT.encode("utf-16")},
    "prose": "An important note.\n",
    "lone-manifest": TOML,
    "only-a-venv": VENV,
}


@pytest.mark.parametrize("given", NO_BOTS.values(), ids=NO_BOTS)
def test_what_is_no_bot_is_refused_with_the_kinds_that_are_taken(tmp_path, given):
    for source in every_form(given, tmp_path):
        with refused("not_a_bot") as caught:
            bundle.read_bot(source)
        assert all(kind in caught.value.remedy for kind in (".py file", "weights", "zip"))


REFUSED = {
    "odd-space": ({"bot.toml": 'run = "java\xa0Bot"'}, "bad_command"),
    "missing-script": ({"bot.toml": TOML, "b.py": BOT}, "missing_script"),
    "two-folders": ({"a/bot.py": BOT, "b/main.py": BOT}, "several_bots"),
    "two-scripts": (DRIVE, "several_bots"),
    "uses-its-venv": (VENV | {"bot.toml": 'run = "any/bin/python a"'}, "local_environment"),
}


@pytest.mark.parametrize(("given", "code"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_run_is_refused_in_every_form(tmp_path, given, code):
    for source in every_form(given, tmp_path):
        with refused(code):
            bundle.read_bot(source)


def test_an_environment_is_dropped_before_files_are_counted():
    packages = {f"any/lib/{number}": "" for number in range(bundle.MAX_FILES)}
    assert len(bundle.read_bot(zipped({"bot.py": BOT} | VENV | packages))) == 2


@pytest.mark.parametrize("name", ["é".encode(), "e\u0301".encode(), "é".encode("cp437")])
def test_a_name_without_the_utf8_flag(name):
    placeholder = "Q" * len(name) + ".txt"
    data = zipped({"bot.py": BOT, placeholder: ""}).replace(placeholder.encode(), name + b".txt")
    assert "é.txt" in bundle.read_bot(data)


def test_a_script_is_not_handed_in_without_its_helper(tmp_path):
    (tmp_path / "helper.py").touch()
    (tmp_path / "a.py").write_text("import helper\n" + BOT)
    with refused("missing_module"):
        bundle.read_bot(tmp_path / "a.py")


@pytest.mark.parametrize(
    "extra", ["report.pdf", "main.py", "old/bot.py", "node_modules/a.js", "bot.toml.txt"]
)
def test_the_hash_covers_what_it_did_in_the_first_release(extra):
    files = {"bot.py": BOT, extra: 'run = "python bot.py"'}
    hashed = files | {"bot.toml": 'run = "python \\"./bot.py\\""\n'}
    lines = [f"{hashlib.sha256(hashed[n].encode()).hexdigest()}  {n}\n" for n in sorted(hashed)]
    expected = hashlib.sha256("".join(lines).encode()).hexdigest()
    assert bundle.pack(bundle.read_bot(zipped(files))).sha256 == expected


def test_a_stored_entry_keeps_its_environment():
    files = {"bot.toml": b'run = "x"', "env/pyvenv.cfg": b""}
    assert bundle.read_zip(io.BytesIO(bundle.pack(files).archive)) == files


def test_a_stored_manifest_is_read_though_it_would_now_be_refused():
    archive = zipped({"bot.toml": '\ufeffrun = ".\\bot.exe\xa0x"\r\n'})
    assert bundle.stored_manifest(archive).run == ".\bot.exe\xa0x"
