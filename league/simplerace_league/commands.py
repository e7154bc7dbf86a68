"""Every change to a league. Each takes the league and who is asking, and is one transaction."""

from simplerace_league.contest.handing_in import (
    MAX_UPLOAD_BYTES,
    Bot,
    Receipt,
    add_entry,
    begin_qualifying,
    hand_in,
)
from simplerace_league.contest.phases import close, create, publish, rejudge, reopen
from simplerace_league.course.decisions import accept, choose_version, extend, override_mark
from simplerace_league.course.late_work import count_late
from simplerace_league.course.releases import release_marks
from simplerace_league.ladder.matches import add_matches, challenge
from simplerace_league.operations import Unconfirmed
from simplerace_league.people.callers import LEAGUE, ORGANISER, Caller, NotAllowed
from simplerace_league.people.class_list import MAX_BYTES as MAX_ROSTER_BYTES
from simplerace_league.people.corrections import merge_teams, remove_team, rename_team
from simplerace_league.people.erasure import ErasureReport
from simplerace_league.people.importing import (
    RosterImport,
    apply_roster,
    import_roster,
    plan_roster,
)
from simplerace_league.people.leaving import (
    drop_student,
    erase_everyone,
    erase_student,
    finish_erasing,
)
from simplerace_league.people.links import issue_links
from simplerace_league.people.names import NameTaken
from simplerace_league.people.registration import MAX_MEMBERS, SignUp
from simplerace_league.people.sessions import SESSION_SECONDS, sign_in, sign_out
from simplerace_league.people.signing_up import WrongCode, approve_team, reject_team, sign_up
from simplerace_league.people.staff import (
    add_staff,
    announce,
    create_first_organiser,
    issue_setup_key,
    note_download,
    revoke_staff,
)
from simplerace_league.people.teams import (
    disqualify,
    issue_stage_token,
    issue_token,
    reinstate,
    revoke_token,
    set_alias,
)
from simplerace_league.play.runs import advance, begin_attempt, note_interruption, store_job
from simplerace_league.settings.changing import NewerEdit, edit_settings

__all__ = [
    "LEAGUE",
    "MAX_MEMBERS",
    "MAX_ROSTER_BYTES",
    "MAX_UPLOAD_BYTES",
    "ORGANISER",
    "SESSION_SECONDS",
    "Bot",
    "Caller",
    "ErasureReport",
    "NameTaken",
    "NewerEdit",
    "NotAllowed",
    "Receipt",
    "RosterImport",
    "SignUp",
    "Unconfirmed",
    "WrongCode",
    "accept",
    "add_entry",
    "add_matches",
    "add_staff",
    "advance",
    "announce",
    "apply_roster",
    "approve_team",
    "begin_attempt",
    "begin_qualifying",
    "challenge",
    "choose_version",
    "close",
    "count_late",
    "create",
    "create_first_organiser",
    "disqualify",
    "drop_student",
    "edit_settings",
    "erase_everyone",
    "erase_student",
    "extend",
    "finish_erasing",
    "hand_in",
    "import_roster",
    "issue_links",
    "issue_setup_key",
    "issue_stage_token",
    "issue_token",
    "merge_teams",
    "note_download",
    "note_interruption",
    "override_mark",
    "plan_roster",
    "publish",
    "reinstate",
    "reject_team",
    "rejudge",
    "release_marks",
    "remove_team",
    "rename_team",
    "reopen",
    "revoke_staff",
    "revoke_token",
    "set_alias",
    "sign_in",
    "sign_out",
    "sign_up",
    "store_job",
]
