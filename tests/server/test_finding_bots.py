"""What people hand in: the bot is found, or the refusal fits the files."""

import gzip
import hashlib
import io
import json
import stat
import tarfile
import zipfile

import pytest

from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle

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
            archive.writestr(member, "elsewhere" if content is LINK else content)
    return data.getvalue()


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
        hashes.add(bundle.pack(found.files())[0])
    assert len(hashes) == 1


REFUSED = {
    "notebook": (NOTEBOOK, "Jupyter notebook.*export it"),
    "zipped-notebook": ({"a.ipynb": NOTEBOOK, "a.pdf": ""}, "'a.ipynb' is a Jupyter notebook"),
    "renamed-notebook": ({"bot.py": NOTEBOOK}, "'bot.py' is a Jupyter notebook"),
    "tar": (tarred(), "tar archive.*as a zip"),
    "tar-gz": (gzip.compress(tarred()), "gzip archive.*as a zip"),
    "rar": (b"Rar!\x1a\7\0", "RAR archive"),
    "7z": (b"7z\xbc\xaf\x27\x1c", "7z archive"),
    "pdf": ("%PDF-1.4\nimport x\n", "a PDF.*give a .py file"),
    "docx": ({"[Content_Types].xml": "", "word/document.xml": ""}, "office document"),
    "jar": ({"META-INF/MANIFEST.MF": "", "Bot.class": ""}, "Java archive.*java -jar"),
    "zip-in-a-zip": ({"my.zip": zipped({"bot.py": BOT})}, "'my.zip' is a zip.*that zip itself"),
    "java": (JAVA, "single Java file.*new java"),
    "c": ('#include "simplerace.h"\nint main() {}\n', "single C .*new c"),
    "javascript": ('import { run } from "./simplerace.js";\n', "single JavaScript"),
    "zipped-java": ({"Bot.java": JAVA, "a.pdf": ""}, "no bot.toml.*new java"),
    "zipped-javascript": ({"drive.js": ""}, 'run = "node drive.js"'),
    "utf-16": (BOT.encode("utf-16"), "UTF-16.*save it as UTF-8"),
    "zipped-utf-16": ({"bot.py": BOT.encode("utf-16")}, "'bot.py' is text in UTF-16"),
    "prose": ("An important note.\n", "neither a zip nor a Python bot; give [^;]*zip$"),
    "odd-space": ({"bot.toml": 'run = "java\xa0Bot"'}, "run has a non-breaking"),
    "lone-manifest": (TOML, "bot.toml alone"),
    "missing-script": ({"bot.toml": TOML, "b.py": BOT}, "'drive.py', which is not there.*'b.py'"),
    "two-folders": ({"a/bot.py": BOT, "b/main.py": BOT}, "several bots: 'a/bot.py', 'b/main.py'"),
    "two-scripts": (DRIVE, "several bots.*name the one that is to play bot.py"),
    "only-a-venv": (VENV, "none of your own files"),
    "uses-its-venv": (VENV | {"bot.toml": 'run = "any/bin/python a"'}, 'plain "python"'),
}


@pytest.mark.parametrize(("given", "words"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_run_is_named_in_every_form(tmp_path, given, words):
    for source in every_form(given, tmp_path):
        with pytest.raises(UserError, match=words):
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
    with pytest.raises(UserError, match=r"imports helper\.py.*hand in the folder"):
        bundle.read_bot(tmp_path / "a.py")


@pytest.mark.parametrize(
    "extra", ["report.pdf", "main.py", "old/bot.py", "node_modules/a.js", "bot.toml.txt"]
)
def test_the_hash_covers_what_it_did_in_the_first_release(extra):
    files = {"bot.py": BOT, extra: 'run = "python bot.py"'}
    hashed = files | {"bot.toml": 'run = "python \\"./bot.py\\""\n'}
    lines = [f"{hashlib.sha256(hashed[n].encode()).hexdigest()}  {n}\n" for n in sorted(hashed)]
    expected = hashlib.sha256("".join(lines).encode()).hexdigest()
    assert bundle.pack(bundle.read_bot(zipped(files)))[0] == expected


def test_a_stored_entry_keeps_its_environment():
    files = {"bot.toml": b'run = "x"', "env/pyvenv.cfg": b""}
    assert bundle.read_zip(io.BytesIO(bundle.pack(files)[1])) == files


def test_a_stored_manifest_is_read_though_it_would_now_be_refused():
    archive = zipped({"bot.toml": '\ufeffrun = ".\\bot.exe\xa0x"\r\n'})
    assert bundle.stored_manifest(archive).run == ".\bot.exe\xa0x"
