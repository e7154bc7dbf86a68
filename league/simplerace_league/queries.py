"""Every read of a league. Each gives only what its caller may see, and changes nothing."""

from simplerace_league.access import revision
from simplerace_league.contest.files import (
    backup,
    export,
    gradebook_into,
    write_gradebook,
    write_sources,
)
from simplerace_league.contest.ranking import Qualifier
from simplerace_league.contest.report_files import report_text, write_reports
from simplerace_league.contest.reports import (
    OwnStatus,
    Report,
    RunReport,
    check_upload,
    failed_milestone_runs,
    own_status,
    public_settings,
    report,
)
from simplerace_league.contest.results import (
    Finals,
    Table,
    TeamProfile,
    finals,
    phase,
    replay,
    sample_of_run,
    standings,
    table,
    team_profile,
)
from simplerace_league.contest.standings import Standings
from simplerace_league.copies.bots import bots_to_compare
from simplerace_league.course.explanations import MarkReport
from simplerace_league.course.marks import Marks, StudentMarks, course_warnings, marks
from simplerace_league.course.own_view import CourseView, course
from simplerace_league.ladder.views import LadderView, MatchReport, challenges, ladder
from simplerace_league.overview import overview
from simplerace_league.people.callers import ORGANISER, PUBLIC, STAGE, Caller
from simplerace_league.people.lists import (
    announcement,
    count_links,
    dropped_students,
    entry_archive,
    history,
    receipts_of_removed_teams,
    settings_edited_since_the_close,
    source,
    staff,
    students,
    teams,
)
from simplerace_league.people.sessions import caller_with_session, caller_with_token
from simplerace_league.people.signing_up import count_sign_ups, sign_ups, why_no_sign_up
from simplerace_league.play.due import due, sparring_partner
from simplerace_league.records import Entry
from simplerace_league.settings.changing import editable_settings
from simplerace_league.spreadsheet import as_text, write_csv
from simplerace_league.times import iso_time, show_time

__all__ = [
    "ORGANISER",
    "PUBLIC",
    "STAGE",
    "Caller",
    "CourseView",
    "Entry",
    "Finals",
    "LadderView",
    "MarkReport",
    "Marks",
    "MatchReport",
    "OwnStatus",
    "Qualifier",
    "Report",
    "RunReport",
    "Standings",
    "StudentMarks",
    "Table",
    "TeamProfile",
    "announcement",
    "as_text",
    "backup",
    "bots_to_compare",
    "caller_with_session",
    "caller_with_token",
    "challenges",
    "check_upload",
    "count_links",
    "count_sign_ups",
    "course",
    "course_warnings",
    "dropped_students",
    "due",
    "editable_settings",
    "entry_archive",
    "export",
    "failed_milestone_runs",
    "finals",
    "gradebook_into",
    "history",
    "iso_time",
    "ladder",
    "marks",
    "overview",
    "own_status",
    "phase",
    "public_settings",
    "receipts_of_removed_teams",
    "replay",
    "report",
    "report_text",
    "revision",
    "sample_of_run",
    "settings_edited_since_the_close",
    "show_time",
    "sign_ups",
    "source",
    "sparring_partner",
    "staff",
    "standings",
    "students",
    "table",
    "team_profile",
    "teams",
    "why_no_sign_up",
    "write_csv",
    "write_gradebook",
    "write_reports",
    "write_sources",
]
