import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_league.settings import Settings, commented, parse_settings
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from tests.league import ops


def test_the_file_that_init_writes_names_every_key_and_holds_the_defaults():
    text = commented(Settings(name='Class "A" 2027'))
    assert parse_settings(text.encode()) == Settings(name='Class "A" 2027')
    uncommented = re.sub(r"^# (?=\w+ = |\[)", "", text, flags=re.MULTILINE)
    assert tomllib.loads(uncommented).keys() == Settings.model_fields.keys()
    assert parse_settings(uncommented.encode()).limits == Settings().limits


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("trails = 5", "unknown key 'trails'; did you mean trials"),
        ("trials = 0", "trials was 0"),
        ('trials = "500"', "trials was '500'"),
        ("step_ms = nan", "step_ms"),
        ('entry = "hostd"', "entry was 'hostd'"),
        ('game = "chess"', "no game 'chess'"),
        ("finals_trials = 5", "finals_trials: the number is odd"),
        ("entries_close = 17:00:00", "entries_close: '17:00:00' is no date and time"),
        (" \r\n", "is empty"),
        ('format = "1"', "without quotes"),
        ("format = 3", "newer simplerace"),
        ("format = 2", "timezone: the league has no time zone"),
        ("format = 2\ntrials = 1.000", "line 2, trials = 1.000, can be read in two ways"),
        ("format = 2\n[rules]\n# [finals_rules]\nsteps = 5", "line 4 would change the rules"),
        ("[rules]\nupdates_close = 2027-03-01", "is under [rules]; put it above the first"),
        ("[limits]\ntrials = 5", "trials is under [limits]"),
        ("# [limits]\nmemory_mb = 512", "put it under a line [limits]"),
        ('entries_close = "01/02/2027 17:00"', "entries_close"),
        ("entries_close = 2027-03-02T10:00:00Z\nupdates_close = 2027-03-01T10:00:00Z", "before"),
        ("[rules]\nmass = 1", "rules: rule mass was 1"),
        ("[finals_rules]\nweight = 1", "finals_rules: there is no rule 'weight'"),
        ("[limits]\nmemory = 5", "did you mean memory_mb"),
        ("trials = 10000\n[rules]\nsteps = 10000", "trials × steps"),
        ("name = League\ntrials = 5", "at line 1 col 7, in 'name = League'"),
        ("trials = 1\ntrials = 2\nname = 'x'", 'Key "trials" already exists.;'),
        ('"milestones.a.b" = 1', "unknown key"),
    ],
)
def test_a_wrong_key_or_value_is_named(text, named):
    with pytest.raises(UserError, match=re.escape(named)):
        parse_settings(text.encode())


def test_a_bom_crlf_and_a_quoted_time_are_read():
    data = b'\xef\xbb\xbftrials = 7\r\nupdates_close = "2027-03-01 17:00+01:00"\r\n'
    settings = parse_settings(data)
    assert (settings.trials, settings.updates_close.isoformat()) == (7, "2027-03-01T17:00:00+01:00")


@given(st.binary(max_size=60) | st.text('trials=[]"1.\n ', max_size=30).map(str.encode))
def test_any_bytes_give_settings_or_a_sentence(data):
    try:
        assert isinstance(parse_settings(data), Settings)
    except UserError as error:
        assert "league.toml" in str(error)


def test_a_wrong_edit_keeps_the_last_good_settings(season):
    (season.folder / "league.toml").write_text("trials = -1")
    with pytest.raises(UserError, match="trials"):
        season.reload_settings()
    assert season.settings.trials == 4


def test_init_never_overwrites_a_league_and_a_newer_one_is_refused(season):
    with pytest.raises(UserError, match="already holds a league"):
        ops.create(season.folder, Settings())
    season.db.rows("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer simplerace"):
        League(season.folder)
