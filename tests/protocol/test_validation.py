import pytest

from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Hello
from simplerace_protocol.validation import MAX_MISTAKES, parse_toml, read_toml
from simplerace_server.launch.bundle import Manifest, parse_manifest
from tests.support import refused


@pytest.mark.parametrize(
    "line",
    [
        "```toml",
        "run = \u201cpython bot.py\u201d",
        'run =\xa0"x"',
        "run =",
        "close = 2027-02-30",
        r'python = "C:\Users\me\python.exe"',
        r'python = "C:\new\tools"',
        r'run = ".\bot"',
        r'run = "python src\train.py"',
        'run = "python bot.py',
        "run = python bot.py",
        "first = 2",
    ],
)
@pytest.mark.parametrize("end", ["", "\r\nlast = 3\r\n"])
def test_a_slip_is_refused_with_its_line_quoted(line, end):
    with refused("bad_toml") as caught:
        read_toml("bot.toml", f"first = 1\r\n{line}{end}".encode())
    assert "bot.toml" in caught.value.cause and repr(line) in caught.value.cause


def test_one_refusal_has_every_wrong_key():
    hello = {"type": "hello", "protocol": 1, "lanes": 0, "play": {"trails": 1, "seed": -1}}
    with refused("unknown_key") as caught:
        Hello.parse(hello)
    fields = caught.value.fields
    assert fields.keys() == {"name", "lanes", "play.trails", "play.seed"}
    assert fields["lanes"] == "use 1 or more" and "did you mean trials" in fields["play.trails"]


def test_a_refusal_has_a_limit_on_its_keys():
    with refused("unknown_key") as caught:
        Hello.parse({f"key{number}": 1 for number in range(1000)})
    assert len(caught.value.fields) == MAX_MISTAKES


@pytest.mark.parametrize(
    ("encoding", "cause"), [("utf-16", "UTF-16"), ("utf-16-le", "UTF-16"), ("cp1252", "line 2")]
)
def test_another_encoding_is_named(encoding, cause):
    with pytest.raises(UserError, match=f"{cause}.*save it as UTF-8"):
        read_toml("bot.toml", 'run = "x"\n# Zoë'.encode(encoding))


def test_any_line_end_and_deliberate_backslashes_are_read():
    lines = [r'a = "cd ..\nmake"', r"b = '.\bot.exe'", r'c = ".\\bot.exe" # or ".\bot.exe"']
    for end in ("\n", "\r\n", "\r"):
        keys = read_toml("bot.toml", end.join(lines).encode("utf-8-sig"))
        assert keys == {"a": "cd ..\nmake", "b": r".\bot.exe", "c": r".\bot.exe"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('RUN = "x"', "did you mean run"),
        ('[bot]\nrun = "x"', "delete that heading"),
        pytest.param("run = " + "9" * 5000, "too long", id="digits"),
        pytest.param("run = 0x" + "f" * 5000, "too long", id="hexadecimal-digits"),
        ('run = ["Input"]', r"run was \['Input'\]; use a text"),
    ],
)
def test_a_wrong_key_or_value_is_named(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_toml("bot.toml", text.encode(), Manifest.parse)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('run = " "', "run is empty"),
        (r'run = "a\u0000b"', "run has the character"),
        ('run = "x"\n' r'build = "a\u0000b"', "build has the character"),
    ],
)
def test_a_command_that_cannot_be_started_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_manifest(text.encode())
