"""Registration, login and launch, against a platform on real sockets."""

import re
from contextlib import AsyncExitStack
from html import unescape

import pytest
from yarl import URL

from simplerace_league import administration
from simplerace_league.course.platform import platform_course
from simplerace_league.department import Department
from simplerace_league.people.callers import ORGANISER
from simplerace_league.people.importing import import_roster
from simplerace_league.people.launching import unlink_course
from simplerace_league.people.leaving import drop_student, erase
from simplerace_league.people.platform_list import import_platform_roster
from simplerace_league.people.staff import add_staff, history, revoke_staff, set_role
from simplerace_league.settings.text import rewritten
from simplerace_web.app import serving
from simplerace_web.lti import courses
from simplerace_web.lti.expiring import Expiring
from simplerace_web.lti.id_tokens import FETCHES_A_MINUTE
from simplerace_web.middleware import Refusal
from tests.lti.platform import (
    ASSISTANT,
    INSTRUCTOR,
    INSTRUCTOR_ELSEWHERE,
    LEARNER,
    LTI,
    MENTOR,
    NON_EDITING_TEACHER,
    LearningPlatform,
    Spoil,
    new_client,
    submit,
)
from tests.server.harness import open_arena
from tests.web.browsing import sees
from tests.web.harness import headers_of
from tests.web.test_admin import start


class Campus:
    """A server, and a platform with one course and its teacher."""

    def __init__(self, stack, department, port, platform):
        self.stack, self.department, self.platform = stack, department, platform
        self.address = f"http://127.0.0.1:{port}"
        self.admin = headers_of((department.folder / "administrator.token").read_text().strip())
        self.course = platform.add_course("Robots 101")
        self.teacher = self.course.enrol("Tess Cher", INSTRUCTOR)
        self.http = self.client()

    def client(self):
        self.stack.push_async_callback((http := new_client()).close)
        return http

    @property
    def league(self):
        return self.department.services["robots"].league

    async def post(self, path, headers=None, http=None, **form):
        answer = await (http or self.http).post(self.address + path, data=form, headers=headers)
        return answer.status, unescape(await answer.text())

    async def link(self):
        _, page = await self.post("/admin/platforms/link", self.admin)
        return re.search(r"http\S+key=[\w-]+", page)[0]

    async def launch(self, member, spoil=None, course=None, http=None):
        return await self.platform.launch(http or self.http, course or self.course, member, spoil)

    async def set_up(self, action, course=None, teacher=None, http=None, **form):
        page = await self.launch(teacher or self.teacher, course=course, http=http)
        key = re.search(r'name="key" value="(.+?)"', page.text)[1]
        return await self.post(f"/lti/{action}", http=http, key=key, **form)

    async def create(self, name="robots", **more):
        return await self.set_up("create", name=name, title="Robots", timezone="Asia/Tokyo", **more)

    async def fetch(self, **keys):
        return await import_platform_roster(self.department.services["robots"], ORGANISER, **keys)

    def staff(self):
        return {each.name: each.role for each in self.league.people.staff()}


@pytest.fixture
async def campus(tmp_path):
    department = Department(start, tmp_path)
    async with (
        open_arena() as arena,
        serving(arena, department, str, "127.0.0.1", 0) as port,
        LearningPlatform() as platform,
        AsyncExitStack() as stack,
    ):
        stack.push_async_callback(department.close)
        campus = Campus(stack, department, port, platform)
        address = URL(await campus.link()).update_query(platform.registration_query())
        assert (await campus.http.get(address)).status == 200
        platform.tools[-1].active = True
        yield campus


async def test_only_the_administrator_admits_a_platform(campus):
    assert (await campus.http.get(f"{campus.address}/admin/platforms")).status == 401
    for action in ("add", "remove", "deployment", "link"):
        assert (await campus.post(f"/admin/platforms/{action}"))[0] == 401
    link, query = URL(await campus.link()), campus.platform.registration_query()
    assert (await campus.http.get(link.update_query(query))).status == 200
    campus.platform.asked.clear()
    for spent in (link, link.with_query(key="guess")):
        assert (await campus.http.get(spent.update_query(query))).status == 403
    assert not campus.platform.asked


async def test_a_platform_cannot_register_under_anothers_issuer(campus):
    campus.platform.configuration = {"issuer": campus.address}
    address = URL(await campus.link()).update_query(campus.platform.registration_query())
    assert (await campus.http.get(address)).status == 400
    assert len(campus.platform.tools) == 1


async def test_a_platform_is_admitted_by_hand_and_removed(campus):
    platform, ours = campus.platform, campus.address
    tool = platform.add_tool(f"{ours}/lti/login", f"{ours}/lti/launch", f"{ours}/lti/keys")
    platform.login_method, platform.keys_have_alg = "GET", False
    who = {"issuer": platform.issuer, "client_id": tool.client_id}
    values = who | {"name": "Ours", "login_url": platform.authorize_url}
    values |= {"token_url": platform.token_url, "keys_url": platform.keys_url}

    async def do(action, **form):
        return (await campus.post(f"/admin/platforms/{action}", campus.admin, **form))[0]

    assert await do("add", **values | {"issuer": "http://lms.example.edu"}) == 400
    assert await do("add", **values) == 200
    assert tool.deployment_id in (await campus.launch(campus.teacher)).text
    await do("deployment", deployment=tool.deployment_id, **who)
    assert (await campus.launch(campus.teacher)).status == 200
    form = await platform.signed_form(campus.http, campus.course, campus.teacher)
    await do("remove", **who)
    assert (await submit(campus.http, form)).status == 403
    [key] = (await (await campus.http.get(f"{ours}/lti/keys")).json())["keys"]
    assert key.keys() == {"kty", "n", "e", "kid", "alg", "use"}


async def test_each_wrong_launch_is_refused(campus):
    await campus.create()
    ada, ours = campus.course.enrol("Ada Byron"), campus.platform.tools[-1].client_id
    for spoil, words in [
        (Spoil(signature=True), "has not signed"),
        (Spoil(header={"alg": "RS512"}), "has not signed"),
        (Spoil(header={"kid": "other"}), "has not signed"),
        (Spoil({"iss": "other"}), "another platform"),
        (Spoil({"aud": "other"}), "another tool"),
        (Spoil({"aud": [ours, "other"]}), "another tool"),
        (Spoil({"azp": "other"}), "another tool"),
        (Spoil({"nonce": "other"}), "another login"),
        (Spoil({"nonce": None}), "another login"),
        (Spoil(state="other"), "another browser"),
        (Spoil({LTI + "deployment_id": "other"}), "not admitted"),
        (Spoil(age_seconds=125), "expired"),
        (Spoil(age_seconds=-70), "expired"),
        (Spoil({"exp": None}), "expired"),
        (Spoil({LTI + "message_type": "LtiDeepLinkingRequest"}), "not the launch"),
        (Spoil({LTI + "version": "1.1"}), "not the launch"),
        (Spoil({"sub": None}), "no user"),
        (Spoil({LTI + "context": "text"}), "no course"),
        (Spoil({LTI + "resource_link": None}), "no link"),
        (Spoil({LTI + "roles": None}), "no roles"),
    ]:
        page = await campus.launch(ada, spoil)
        assert page.status == 403 and words in page.text, spoil
    assert not campus.league.people.students()


async def test_a_launch_works_once_and_only_in_its_browser(campus):
    form = await campus.platform.signed_form(campus.http, campus.course, campus.teacher)
    assert (await submit(campus.client(), form)).status == 403
    cookie = {"Cookie": "; ".join(f"{e.key}={e.value}" for e in campus.http.cookie_jar)}
    assert (await campus.post("/lti/launch", cookie, **form.fields))[0] == 200
    status, page = await campus.post("/lti/launch", cookie, **form.fields)
    assert status == 403 and "has been used" in page
    status, page = await campus.post("/lti/create", {"Origin": campus.platform.issuer})
    assert status == 403 and "another site" in page


async def test_keys_are_fetched_again_but_not_without_end(campus):
    await campus.launch(campus.teacher)
    campus.platform.rotate_key()
    assert (await campus.launch(campus.teacher)).status == 200
    for _ in range(10):
        await campus.launch(campus.teacher, Spoil(header={"kid": "other"}))
    assert sum(each.path == "/keys" for each in campus.platform.asked) == FETCHES_A_MINUTE
    assert (await campus.launch(campus.teacher)).status == 200


async def test_a_launch_may_have_long_claims(campus):
    long = Spoil({LTI + "custom": {"groups": "x" * 30_000}})
    assert (await campus.launch(campus.teacher, long)).status == 200


def test_what_expires_makes_room():
    now = 0
    kept = Expiring("things", 1, 10, lambda: now)
    kept.add("first", 1)
    with pytest.raises(Refusal):
        kept.add("second", 2)
    now = 10
    kept.add("second", 2)
    assert (kept.get("first"), kept.get("second")) == (None, 2)


async def test_roles(campus):
    enrol = campus.course.enrol
    for early in (enrol("Ada"), helper := enrol("Tess Cher", INSTRUCTOR, ASSISTANT)):
        assert "no league yet" in (await campus.launch(early)).text
    assert (await campus.create("admin"))[0] == 400
    assert (await campus.create())[0] == 200
    for member in (
        helper,
        colleague := enrol("Col", INSTRUCTOR),
        enrol("Both", INSTRUCTOR, LEARNER),
    ):
        assert (await campus.launch(member)).status == 200
    for role in (MENTOR, INSTRUCTOR_ELSEWHERE):
        assert (await campus.launch(enrol("Stranger", role))).status == 403
    assert campus.staff() == {
        "Tess Cher": "organiser",
        "Tess Cher (2)": "assistant",
        "Col": "assistant",
    }
    set_role(campus.league, ORGANISER, "Col", "organiser")
    campus.http = campus.client()
    await campus.launch(colleague)
    assert campus.staff()["Col"] == "organiser"
    page = f"{campus.address}/robots/staff/people"
    assert "Unlink the course" in await (await campus.http.get(page)).text()
    revoke_staff(campus.league, ORGANISER, "Col", confirm=True)
    assert (await campus.http.get(page)).status == 401
    helper.roles = (LEARNER,)
    for member in (colleague, helper):
        assert (await campus.launch(member)).status == 403


async def test_students_are_matched_or_enrolled(campus):
    await campus.create()
    league, enrol = campus.league, campus.course.enrol
    roster = b"team,id,name,email\nA,071,Ann Lee,ann@example.edu\n"
    roster += b"B,,Bo Park,bo@example.edu\nC,3,Cy Moss,\n"
    import_roster(league, ORGANISER, roster)
    for member, team in [
        (ann := enrol("Annie", number="71", email="ann@example.edu"), "A"),
        (enrol("Bo", email="BO@example.edu"), "B"),
        (enrol("Cy Moss"), "Cy Moss (2)"),
        (enrol("Ann Other", number="71"), "Ann Other"),
        (enrol("Hidden", withheld=True), "Student "),
        (ann, "A"),
    ]:
        await campus.launch(member)
        assert (
            f"<h1>{team}" in await (await campus.http.get(f"{campus.address}/robots/team")).text()
        )
    assert len(league.people.students()) == 6
    assert "Cy" not in league.team_named("Cy Moss (2)").alias
    assert not league.people.with_tokens()
    answer = await campus.http.post(f"{campus.address}/robots/api/team/token")
    assert league.people.caller_with_token((await answer.json())["token"]).name == "Ann Lee"
    drop_student(league, ORGANISER, "71", confirm=True)
    assert (await campus.launch(ann)).status == 403
    erase(league, ORGANISER, "71", confirm=True)
    files = [each for each in league.folder.rglob("*") if each.is_file()]
    assert not any(ann.sub.encode() in each.read_bytes() for each in files)
    assert "joined from the course" in str(history(league, ORGANISER))
    league.replace_settings(
        rewritten((league.folder / "league.toml").read_bytes(), {"max_teams": 1})
    )
    league.reload_settings()
    assert "is full" in (await campus.launch(enrol("Late"))).text


async def test_what_a_student_can_type_claims_no_classmate(campus):
    await campus.create()
    league, enrol = campus.league, campus.course.enrol
    rows = ["A,1,Ann,ann@example.edu", "B,2,Bo,", "C,3,Cy,c@example.edu", "C,4,Di,c@example.edu"]
    import_roster(league, ORGANISER, "\n".join(["team,id,name,email", *rows]).encode())
    for member in (
        enrol("Ann", number="01", email="eve@example.edu"),
        bo := enrol("Bo", number="2", email="bo@example.edu"),
        enrol("Di", number="4", email="c@example.edu"),
    ):
        page = await campus.launch(member)
        assert page.status == 403 and "import the class list from the course" in page.text
    assert len(league.people.students()) == 4 and len(league.people.platform_ids()) == 1
    enrol("Mal", number="3")
    ann, cy = [each for each in (await campus.fetch(dry_run=True)).notes if "Check the ID" in each]
    assert "eve@example.edu" in ann and "ann@example.edu" in ann and "Mal" in cy and "Cy" in cy
    campus.course.members[:] = [bo]
    await campus.fetch()
    assert (await campus.launch(bo)).status == 200
    assert len(league.people.students()) == 4


async def test_a_teacher_who_was_imported_becomes_an_assistant_once_dropped(campus):
    await campus.create()
    tutor = campus.course.enrol("Tutor", NON_EDITING_TEACHER, email="tutor@example.edu")
    campus.course.enrol("Ada")
    await campus.fetch()
    await campus.launch(tutor)
    assert "Tutor" not in campus.staff()
    drop_student(campus.league, ORGANISER, "Tutor", confirm=True)
    await campus.launch(tutor)
    assert campus.staff()["Tutor"] == "assistant"
    await campus.fetch()
    assert [each.name for each in campus.league.people.students()] == ["Ada"]
    revoke_staff(campus.league, ORGANISER, "Tutor")
    assert (await campus.launch(tutor)).status == 403


async def test_earlier_staff_arrive_once_and_a_name_gives_no_role(campus):
    await campus.create("old")
    for name in ("Col", "Kept"):
        add_staff(campus.department.services["old"].league, ORGANISER, name, role="organiser")
    campus.course = campus.platform.add_course("Next year")
    await campus.create(earlier="old", weeks="52")
    add_staff(campus.league, ORGANISER, "Kept", role="organiser", confirm=True)
    for name in ("Col", "Kept"):
        await campus.launch(campus.course.enrol(name, INSTRUCTOR))
    assert campus.staff() == {
        "Tess Cher": "organiser",
        "Col": "assistant",
        "Kept": "organiser",
        "Kept (2)": "assistant",
    }


async def test_students_who_came_by_a_launch_form_a_team(campus):
    await campus.create()
    league, ada, bo = campus.league, campus.client(), campus.client()
    league.replace_settings(
        rewritten((league.folder / "league.toml").read_bytes(), {"max_team_size": 2})
    )
    league.reload_settings()
    await campus.launch(campus.course.enrol("Ada"), http=ada)
    await campus.launch(member := campus.course.enrol("Bo"), http=bo)
    api = f"{campus.address}/robots/api/team"
    code = (await (await ada.post(f"{api}/invite")).json())["token"]
    assert (await bo.post(f"{api}/join", json={"code": code, "confirm": True})).status == 200
    await campus.launch(member, http=(again := campus.client()))
    for http in (ada, bo, again):
        assert (await (await http.get(f"{api}/members")).json())["students"] == ["Ada", "Bo"]


async def test_a_league_is_linked_only_by_its_organiser(campus):
    await campus.create()
    other = campus.platform.add_course("Other")
    stranger, http = other.enrol("Stan", INSTRUCTOR), campus.client()
    token = add_staff(campus.league, ORGANISER, "Owner", role="organiser").token

    async def link(**form):
        return (await campus.set_up("link", other, stranger, http, league="robots", **form))[0]

    assert await link(token=token) == 400  # it has a course
    unlink_course(campus.league, ORGANISER, confirm=True)
    assert await link() == await link(token="guess") == 403
    assert (await campus.set_up("link", http=campus.client(), league="robots"))[0] == 200
    unlink_course(campus.league, ORGANISER, confirm=True)
    await campus.post("/robots/sign-in", http=http, token=token)
    assert await link() == 200
    assert campus.staff() == {"Owner": "organiser", "Tess Cher": "organiser"}
    other.roster_url += "?new"
    await campus.launch(stranger, course=other)
    assert platform_course(campus.league).members_url == other.roster_url


async def test_a_league_starts_from_an_earlier_one_up_to_a_limit(campus, monkeypatch):
    await campus.create("old", game="hockey")
    campus.course = campus.platform.add_course("Next year")
    stranger = campus.course.enrol("Stan", INSTRUCTOR)
    assert (await campus.create(teacher=stranger, earlier="old", weeks="52"))[0] == 403
    assert (await campus.create(earlier="old", weeks="52"))[0] == 200
    assert (campus.league.game.name, campus.staff()) == ("hockey", {"Tess Cher": "organiser"})
    monkeypatch.setattr(courses, "LEAGUES_OF_A_TEACHER", 2)
    assert (await campus.create("third", course=campus.platform.add_course("Third")))[0] == 400


async def test_an_archived_or_broken_league_is_not_replaced(campus):
    await campus.create()
    await administration.archive(campus.department, "robots")
    assert "has been archived" in (await campus.launch(campus.teacher)).text
    (campus.department.folder / ".archive/robots/league.toml").write_text("[")
    await administration.bring_back(campus.department, "robots")
    assert "cannot be opened" in (await campus.launch(campus.teacher)).text


async def test_a_browser_leaves_the_frame_and_arrives_signed_in(campus, browser):
    platform, page = campus.platform, await browser.new_page()
    await page.goto(platform.registration_url(await campus.link()))
    await page.frame_locator("iframe").get_by_text("Finish").click()
    await sees(page, "The tool is pending")
    platform.tools[-1].active = True

    async def opened_by(member):
        await page.goto(platform.course_url(campus.course, member, iframe=True))
        await page.get_by_text("Launch").click()
        frame = page.frame_locator("iframe")
        async with browser.expect_page() as opened:
            await frame.get_by_text("Open simplerace").click()
        await frame.get_by_text("reload this page").wait_for()
        assert await frame.get_by_text("Open simplerace").is_hidden()
        return await opened.value

    window = await opened_by(campus.teacher)
    await sees(window, "A league for Robots 101")
    await window.get_by_role("button", name="Create the league").click()
    await sees(window, "Tess Cher")
    window = await opened_by(campus.course.enrol("Ada Byron"))
    await window.get_by_role("button", name="Get a token").click()
    await sees(window, "This is your token")


async def test_a_typed_id_makes_nobody_a_classmate_when_a_class_list_comes(campus):
    await campus.create()
    await campus.launch(campus.course.enrol("Mal", number="1", email="mal@example.edu"))
    roster = b"team,id,name,email\nA,1,Ann,ann@example.edu\nB,2,Mal,mal@example.edu\n"
    import_roster(campus.league, ORGANISER, roster)
    students, linked = campus.league.people.students(), campus.league.people.platform_ids()
    assert {each.student_id: each.number in linked for each in students} == {"1": False, "2": True}
