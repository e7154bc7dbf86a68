"""The league's operations and reads under one name, whichever feature declares them."""

# ruff: noqa: F401
from simplerace_league.contest.files import backup, gradebook, report, write_reports, write_sources
from simplerace_league.contest.handing_in import Bot, add_entry, begin_qualifying, hand_in
from simplerace_league.contest.phases import close, create, publish, rejudge, reopen
from simplerace_league.contest.reports import public_settings
from simplerace_league.contest.results import finals, phase, replay, standings
from simplerace_league.contest.status import (
    own_status,
    own_version_zip,
    pick,
    team_details,
    version_zip,
)
from simplerace_league.copies.earlier import erase_earlier
from simplerace_league.copies.search import bots_to_compare, similar
from simplerace_league.course.decisions import accept, choose_version, extend, override_mark
from simplerace_league.course.late_work import count_late, count_own_late
from simplerace_league.course.marks import course_warnings, gradebook_into, marks, marks_csv
from simplerace_league.course.own_view import course
from simplerace_league.course.releases import release_marks
from simplerace_league.ladder.matches import add_matches, challenge
from simplerace_league.ladder.views import challenges, ladder, ratings
from simplerace_league.overview import examine_host, overview
from simplerace_league.people.callers import LEAGUE, ORGANISER, PUBLIC, NotAllowed
from simplerace_league.people.corrections import merge_teams, remove_team, rename_team
from simplerace_league.people.importing import count_links, import_roster, issue_links
from simplerace_league.people.leaving import drop_student, dropped_students, erase, finish_erasing
from simplerace_league.people.sessions import caller_with_session, caller_with_token
from simplerace_league.people.signing_up import approve_team, reject_team, sign_up, sign_ups
from simplerace_league.people.staff import (
    add_staff,
    announce,
    announcement,
    history,
    history_of,
    issue_setup_key,
    issue_stage_token,
    list_staff,
    revoke_staff,
)
from simplerace_league.people.teams import (
    disqualify,
    issue_token,
    list_teams,
    revoke_token,
    set_alias,
    set_own_alias,
)
from simplerace_league.play.runs import advance, due, sparring_partner, store_job
from simplerace_league.settings.changing import edit_settings, editable_settings
from simplerace_web.operations import export, handout
