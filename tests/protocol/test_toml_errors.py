import pytest

from simplerace_protocol.errors import UserError
from simplerace_protocol.toml_errors import read_toml
from simplerace_protocol.validation import parse_toml
from simplerace_server.launch.bundle import Manifest, parse_manifest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("```toml", "Markdown"),
        ("// mine", "comment with #"),
        ('{"run": "x"}', "JSON"),
        ("run = \u201cpython bot.py\u201d", "curly quotes"),
        ('run = "python bot.py\u201d', "curly quotes"),
        ('run =\xa0"x"', "non-breaking"),
        ('run = "x"\xa0', "non-breaking"),
        ("run: python bot.py", "colon"),
        ("step ms = 1", "no spaces"),
        ("run =", "value is missing"),
        ("sparring = True", "small letters"),
        ("close = 01.03.2027", "year first"),
        ("close = 2027-02-30", "date that exists"),
        ("step_ms = 1,5", "no comma"),
        ("memory_mb = 512 MB", "no unit"),
        (r'python = "C:\Users\me\python.exe"', "backslash"),
        (r'python = "C:\new\tools"', "backslash"),
        (r'run = ".\bot"', "backslash"),
        (r'run = "python src\train.py"', "backslash"),
        ('run = "python bot.py', "closing quote"),
        ('run = "x",', "after the closing quote"),
        ('run = "python "my bot.py""', "single quotes"),
        ("run = python bot.py", "in double quotes"),
        ("first = 2", "same key"),
    ],
)
@pytest.mark.parametrize("end", ["", "\r\nlast = 3\r\n"])
def test_a_slip_is_named_with_its_line(line, cause, end):
    with pytest.raises(UserError, match=f"bot.toml.* line 2.*{cause}"):
        read_toml("bot.toml", f"first = 1\r\n{line}{end}".encode())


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
        ('run = ["Input"]', r"run was \['Input'\]; it should be"),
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
