"""An LTI 1.3 platform for tests, as strict and as awkward as Moodle, Canvas and Brightspace.

It follows the specifications of 1EdTech, and imports nothing of ours.

    async with LearningPlatform() as platform, new_client() as http:
        tool = await platform.register(http, address)   # or platform.add_tool(...), by hand
        tool.active = True
        course = platform.add_course("Robots")
        ada = course.enrol("Ada Byron", LEARNER)
        page = await platform.launch(http, course, ada)  # or Spoil(...) as a fourth argument
        course.line_items[0].marks[ada.sub]

A browser opens `platform.course_url(course, ada)` and presses "Launch", or opens
`platform.registration_url(address)` and waits for `#closed`. The platform is on `localhost`, so
that a tool on 127.0.0.1 is another site. Change any attribute at any time.
"""

import json
import secrets
import time
from dataclasses import dataclass, field
from datetime import datetime
from html import escape
from html.parser import HTMLParser
from typing import NamedTuple

from aiohttp import ClientError, ClientSession, CookieJar, web
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey
from joserfc.jws import extract_compact
from yarl import URL

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
ROSTER_CLAIM = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
MARKS_CLAIM = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
TOOL_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-tool-configuration"
PLATFORM_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-platform-configuration"

ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
LINE_ITEM_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
RESULT_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/result.readonly"
SCOPES = (ROSTER_SCOPE, LINE_ITEM_SCOPE, SCORE_SCOPE, RESULT_SCOPE)

ROSTER_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
LINE_ITEM_TYPE = "application/vnd.ims.lis.v2.lineitem+json"
LINE_ITEMS_TYPE = "application/vnd.ims.lis.v2.lineitemcontainer+json"
SCORE_TYPE = "application/vnd.ims.lis.v1.score+json"
ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"

ACTIVITY_PROGRESS = ("Initialized", "Started", "InProgress", "Submitted", "Completed")
GRADING_PROGRESS = ("FullyGraded", "Pending", "PendingManual", "Failed", "NotReady")
TOKEN_SECONDS = 3600


class Role(NamedTuple):
    at_launch: str
    in_roster: str | None
    graded: bool = False


_LIS = "http://purl.imsglobal.org/vocab/lis/v2/"
LEARNER = Role(_LIS + "membership#Learner", "Learner", graded=True)
INSTRUCTOR = Role(_LIS + "membership#Instructor", "Instructor")
NON_EDITING_TEACHER = Role(_LIS + "membership#Instructor", "Learner")
ASSISTANT = Role(_LIS + "membership/Instructor#TeachingAssistant", "Instructor")
MENTOR = Role(_LIS + "membership#Mentor", "Mentor")
INSTRUCTOR_ELSEWHERE = Role(_LIS + "institution/person#Instructor", None)


def _new_id():
    return "Id" + secrets.token_hex(6)


@dataclass
class Member:
    name: str
    roles: tuple[Role, ...]
    sub: str = field(default_factory=_new_id)
    email: str | None = None
    number: str | None = None  # the institution's ID number
    active: bool = True
    withheld: bool = False  # neither name, email nor number is told

    def details(self):
        given, _, family = self.name.partition(" ")
        known = {"name": self.name, "given_name": given, "family_name": family, "email": self.email}
        return {} if self.withheld else _present(known)


@dataclass
class LineItem:
    url: str
    fields: dict  # as the tool sent them: label, scoreMaximum, resourceId, tag
    marks: dict = field(default_factory=dict)  # what the gradebook shows, by `sub`
    comments: dict = field(default_factory=dict)  # by `sub`
    scores: list = field(default_factory=list)  # every score that was accepted
    seconds: dict = field(default_factory=dict)  # the time of the last score, by `sub`

    def as_json(self):
        return self.fields | {"id": self.url}


@dataclass
class Course:
    id: str
    title: str
    roster_url: str
    line_items_url: str
    members: list[Member] = field(default_factory=list)
    line_items: list[LineItem] = field(default_factory=list)
    link_id: str = field(default_factory=_new_id)
    custom: dict = field(default_factory=dict)

    def enrol(self, name, *roles, **details):
        """Add a member, by default a learner. Give the same `sub` for one person in two courses."""
        self.members.append(Member(name, roles or (LEARNER,), **details))
        return self.members[-1]

    def member(self, sub):
        return next((each for each in self.members if each.sub == sub), None)


@dataclass
class Tool:
    login_url: str
    redirect_urls: list[str]
    keys_url: str
    target_url: str
    scopes: tuple[str, ...] = SCOPES
    active: bool = True
    client_id: str = field(default_factory=_new_id)
    deployment_id: str = field(default_factory=_new_id)
    registration: dict | None = None  # as the tool sent it


@dataclass
class Spoil:
    """What is wrong with a launch, as in `Spoil({"aud": "other", LTI + "version": None})`."""

    claims: dict = field(default_factory=dict)  # replaced, or left out if None
    signature: bool = False  # made with another key, under the right `kid`
    age_seconds: float = 0  # a token lasts for 60; a negative age is in the future
    header: dict = field(default_factory=dict)
    state: str | None = None


class Form(NamedTuple):
    action: str
    fields: dict


class Page(NamedTuple):
    status: int
    url: URL
    text: str
    headers: dict


class Asked(NamedTuple):
    method: str
    path: str
    status: int
    refusal: str | None


class LearningPlatform:
    def __init__(self, clock=time.time):
        self.clock = clock
        self.tools = []  # launches go to the last
        self.courses = {}
        self.asked = []  # every request; look here for why one was refused
        self.down = False  # answer everything with 503
        self.down_after = None  # go down after so many more requests
        self.login_method = "POST"  # Blackboard: GET
        self.login_names_client = True  # `client_id` and `lti_deployment_id` are optional
        self.keys_have_alg = True  # Brightspace: False
        self.uses_registration_token = True  # Brightspace: False
        self.audience = None  # Brightspace has its own for client assertions
        self.stale_score_status = 409  # Canvas: 400
        self.not_student_status = 400  # Canvas: 422
        self.page_size = 50
        self.access_tokens = {}  # clear it to revoke them
        self._registration_tokens = set()
        self._launches = {}
        self._assertions = set()
        self._nonces = set()
        self.rotate_key()

    async def __aenter__(self):
        app = web.Application(middlewares=[self._record])
        items = "/Courses/{course}/LineItems"
        app.router.add_get("/.well-known/openid-configuration", self._configuration)
        app.router.add_get("/admin/register", self._registration_page)
        app.router.add_post("/register", self._register)
        app.router.add_get("/keys", self._keys)
        app.router.add_get("/course/{course}", self._course_page)
        app.router.add_get("/start/{hint}", self._start)
        app.router.add_route("*", "/authorize", self._authorize)
        app.router.add_post("/token", self._token)
        app.router.add_get("/Courses/{course}/Memberships", self._roster)
        app.router.add_get(items, self._list_items)
        app.router.add_post(items, self._create_item)
        app.router.add_get(items + "/{item}", self._get_item)
        app.router.add_put(items + "/{item}", self._update_item)
        app.router.add_post(items + "/{item}/scores", self._score)
        app.router.add_get(items + "/{item}/results", self._results)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.issuer = f"http://localhost:{self._runner.addresses[0][1]}"
        self.configuration_url = self.issuer + "/.well-known/openid-configuration"
        self.authorize_url = self.issuer + "/authorize"
        self.token_url = self.issuer + "/token"
        self.keys_url = self.issuer + "/keys"
        self.configuration = {}  # replaces parts of the openid-configuration
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    # What a test does

    def rotate_key(self):
        """Sign with a new key from now on, and stop publishing the old one."""
        self.key = RSAKey.generate_key(2048, auto_kid=True)

    def add_tool(self, login_url, redirect_url, keys_url, **details):
        """Register a tool by hand. It is active at once."""
        self.tools.append(Tool(login_url, [redirect_url], keys_url, redirect_url, **details))
        return self.tools[-1]

    def add_course(self, title, students=0):
        name = _new_id()
        base = f"{self.issuer}/Courses/{name}"
        course = Course(name, title, base + "/Memberships", base + "/LineItems?type_id=1")
        for n in range(1, students + 1):
            course.enrol(f"Student {n}", email=f"student{n}@example.edu", number=f"S{n:04}")
        self.courses[name] = course
        return course

    def registration_query(self):
        """What the platform adds to a tool's registration address. Its token works once."""
        query = {"openid_configuration": self.configuration_url}
        if self.uses_registration_token:
            query["registration_token"] = _new_id()
            self._registration_tokens.add(query["registration_token"])
        return query

    def registration_url(self, address):
        """The administrator's page, which frames `address` and shows `#closed` when told to."""
        return str(URL(self.issuer + "/admin/register").with_query(address=str(address)))

    async def register(self, http, address):
        """Open a tool's registration address, and return the tool, which is not yet active."""
        before = len(self.tools)
        query = self.registration_query()
        page = await _page(http.get(URL(address).update_query(query)))
        assert len(self.tools) > before, (page.text, self.asked)
        assert "org.imsglobal.lti.close" in page.text
        return self.tools[-1]

    def course_url(self, course, member, spoil=None, *, iframe=False):
        """A page whose "Launch" link opens the tool in a new window or in the iframe `tool`."""
        query = {
            "hint": self._hint(course, member, spoil),
            "target": "tool" if iframe else "_blank",
        }
        return str(URL(f"{self.issuer}/course/{course.id}").with_query(query))

    async def launch(self, http, course, member, spoil=None):
        """Go through a whole launch, and return the page on which it ends."""
        return await submit(http, await self.signed_form(http, course, member, spoil))

    async def signed_form(self, http, course, member, spoil=None):
        """Go through a launch up to its last step, and return the form to `submit`."""
        form = self.login_form(course, member, spoil)
        page = await submit(http, form, self.login_method)
        assert page.status == 200 and str(page.url).startswith(self.authorize_url), page
        return _FormReader(page.text).form

    def login_form(self, course, member, spoil=None):
        """The first step of a launch."""
        return self._login_form(self._hint(course, member, spoil))

    # Registration

    @web.middleware
    async def _record(self, request, handler):
        if self.down_after is not None:
            self.down = self.down_after == 0
            self.down_after = None if self.down else self.down_after - 1
        try:
            _require(not self.down, "down for maintenance", 503)
            _require(request.headers.get("User-Agent"), "no User-Agent", 403)
            response = await handler(request)
        except _Refusal as refusal:
            self.asked.append(Asked(request.method, request.path, refusal.status, refusal.reason))
            return web.json_response({"error": refusal.reason}, status=refusal.status)
        except web.HTTPException as error:
            self.asked.append(Asked(request.method, request.path, error.status, error.reason))
            raise
        self.asked.append(Asked(request.method, request.path, response.status, None))
        return response

    async def _configuration(self, request):
        configuration = {
            "issuer": self.issuer,
            "authorization_endpoint": self.authorize_url,
            "registration_endpoint": self.issuer + "/register",
            "jwks_uri": self.keys_url,
            "token_endpoint": self.token_url,
            "authorization_server": self.audience,
            "token_endpoint_auth_methods_supported": ["private_key_jwt"],
            "token_endpoint_auth_signing_alg_values_supported": ["RS256"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "scopes_supported": ["openid", *SCOPES],
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "claims_supported": ["sub", "iss", "name", "given_name", "family_name", "email"],
            PLATFORM_CONFIGURATION: {
                "product_family_code": "test",
                "version": "1",
                "messages_supported": [{"type": "LtiResourceLinkRequest"}],
            },
        }
        return web.json_response(_present(configuration | self.configuration))

    async def _registration_page(self, request):
        address = URL(request.query["address"]).update_query(self.registration_query())
        return _html(f"""<script>addEventListener("message", event => {{
            if (event.data.subject === "org.imsglobal.lti.close")
                document.body.innerHTML = '<p id="closed">The tool is pending.</p>';
            }})</script><iframe name="tool" src="{escape(str(address))}"></iframe>""")

    async def _register(self, request):
        if self.uses_registration_token:
            _require(_bearer(request) in self._registration_tokens, "bad registration token", 401)
            self._registration_tokens.remove(_bearer(request))
        else:
            _require("Authorization" not in request.headers, "a token that we never gave", 401)
        sent = await _body(request, "application/json")
        lti = sent.get(TOOL_CONFIGURATION, {})
        _expect(sent, application_type="web", token_endpoint_auth_method="private_key_jwt")
        _needs(sent, "initiate_login_uri", "redirect_uris", "jwks_uri", "client_name")
        _needs(lti, "domain", "target_link_uri")
        _require("id_token" in sent.get("response_types", []), "bad response_types")
        grants = set(sent.get("grant_types", []))
        _require(grants >= {"implicit", "client_credentials"}, "bad grant_types")
        target = lti["target_link_uri"]
        _require(URL(target).authority == lti["domain"], "the target is outside the domain")
        scopes = tuple(each for each in sent.get("scope", "").split() if each in SCOPES)
        tool = Tool(sent["initiate_login_uri"], sent["redirect_uris"], sent["jwks_uri"], target)
        tool.scopes, tool.active, tool.registration = scopes, False, sent
        self.tools.append(tool)
        lti = lti | {"deployment_id": tool.deployment_id}
        given = {"client_id": tool.client_id, "scope": " ".join(scopes), TOOL_CONFIGURATION: lti}
        return web.json_response(sent | given, status=201)

    # Launches

    async def _keys(self, request):
        key = self.key.as_dict(private=False) | {"use": "sig"}
        return web.json_response({"keys": [key | {"alg": "RS256"} if self.keys_have_alg else key]})

    def _hint(self, course, member, spoil):
        hint = _new_id() + " +/&="  # a tool must hand it back unchanged
        self._launches[hint] = _Launch(self.tools[-1], course, member, spoil or Spoil())
        return hint

    def _login_form(self, hint):
        launch = self._launches[hint]
        tool = launch.tool
        fields = {"iss": self.issuer, "target_link_uri": tool.target_url}
        fields |= {"login_hint": launch.member.sub, "lti_message_hint": hint}
        if self.login_names_client:
            fields |= {"client_id": tool.client_id, "lti_deployment_id": tool.deployment_id}
        return Form(tool.login_url, fields)

    async def _course_page(self, request):
        start = "/start/" + request.query["hint"].encode().hex()
        return _html(f"""<h1>{escape(self._course(request).title)}</h1>
            <a href="{start}" target="{escape(request.query["target"])}">Launch</a>
            <iframe name="tool" width="900" height="600"></iframe>""")

    async def _start(self, request):
        form = self._login_form(bytes.fromhex(request.match_info["hint"]).decode())
        if self.login_method == "GET":
            address = URL(form.action).update_query(form.fields)
            return web.Response(status=302, headers={"Location": str(address)})
        return _posting(form)

    async def _authorize(self, request):
        sent = await request.post() if request.method == "POST" else request.query
        launch = self._launches.pop(sent.get("lti_message_hint"), None)  # it works once
        _require(launch, "bad lti_message_hint")
        tool, spoil = launch.tool, launch.spoil
        _require(tool.active, "the tool is pending", 403)
        _expect(sent, scope="openid", response_type="id_token", response_mode="form_post")
        _expect(sent, prompt="none", client_id=tool.client_id, login_hint=launch.member.sub)
        _require(sent.get("redirect_uri") in tool.redirect_urls, "bad redirect_uri")
        _needs(sent, "nonce", "state")
        _require(sent["nonce"] not in self._nonces, "the nonce was used before")
        self._nonces.add(sent["nonce"])
        claims = _present(self._claims(launch) | {"nonce": sent["nonce"]} | spoil.claims)
        header = _present({"typ": "JWT", "alg": "RS256", "kid": self.key.kid} | spoil.header)
        key = RSAKey.generate_key(2048) if spoil.signature else self.key
        token = jwt.encode(header, claims, key, algorithms=[header["alg"]])
        state = sent["state"] if spoil.state is None else spoil.state
        return _posting(Form(sent["redirect_uri"], {"id_token": token, "state": state}))

    def _claims(self, launch):
        tool, course, member = launch.tool, launch.course, launch.member
        issued = int(self.clock() - launch.spoil.age_seconds)
        claims = member.details() | {
            "iss": self.issuer,
            "aud": tool.client_id,
            "sub": member.sub,
            "iat": issued,
            "exp": issued + 60,
            LTI + "message_type": "LtiResourceLinkRequest",
            LTI + "version": "1.3.0",
            LTI + "deployment_id": tool.deployment_id,
            LTI + "target_link_uri": tool.target_url,
            LTI + "resource_link": {"id": course.link_id, "title": "Competition"},
            LTI + "context": {"id": course.id, "label": course.title, "title": course.title},
            LTI + "roles": [role.at_launch for role in member.roles],
            LTI + "custom": course.custom or None,
            LTI + "tool_platform": {"guid": "test", "name": "Test platform"},
        }
        if member.number and not member.withheld:
            claims[LTI + "lis"] = {"person_sourcedid": member.number}
        if ROSTER_SCOPE in tool.scopes:
            roster = {"context_memberships_url": course.roster_url, "service_versions": ["2.0"]}
            claims[ROSTER_CLAIM] = roster
        if scopes := [each for each in tool.scopes if each != ROSTER_SCOPE]:
            claims[MARKS_CLAIM] = {"scope": scopes, "lineitems": course.line_items_url}
        return claims

    # Access tokens

    async def _token(self, request):
        sent = await request.post()
        _expect(sent, grant_type="client_credentials", client_assertion_type=ASSERTION_TYPE)
        _needs(sent, "client_assertion", "scope")
        try:
            tool = await self._asserted_tool(sent["client_assertion"])
        except (JoseError, ValueError, ClientError) as error:
            raise _Refusal(f"bad client assertion: {error!r}", 401) from None
        scopes = sent["scope"].split()
        _require(set(scopes) <= set(tool.scopes), "invalid_scope")
        token = _new_id()
        self.access_tokens[token] = _Grant(scopes, self.clock() + TOKEN_SECONDS)
        answer = {"access_token": token, "token_type": "Bearer", "expires_in": TOKEN_SECONDS}
        return web.json_response(answer | {"scope": sent["scope"]})

    async def _asserted_tool(self, assertion):
        unchecked = extract_compact(assertion.encode())
        client_id = json.loads(unchecked.payload).get("sub")
        tool = next((each for each in self.tools if each.client_id == client_id), None)
        _require(tool and tool.active, "invalid_client", 401)
        _needs(unchecked.headers(), "kid")
        async with ClientSession(raise_for_status=True) as http, http.get(tool.keys_url) as answer:
            keys = (await answer.json())["keys"]
        key = next((each for each in keys if each.get("kid") == unchecked.headers()["kid"]), None)
        _require(key, "unknown kid", 401)
        _require("d" not in key, "the tool publishes its private key")
        _expect(key, alg="RS256", use="sig")
        claims = jwt.decode(assertion, RSAKey.import_key(key), ["RS256"]).claims
        _expect(claims, iss=client_id, aud=self.audience or self.token_url)
        _needs(claims, "iat", "exp", "jti")
        _require(claims["iat"] - 60 <= self.clock() < claims["exp"], "bad iat or exp", 401)
        _require(claims["jti"] not in self._assertions, "the jti was used before", 401)
        self._assertions.add(claims["jti"])
        return tool

    def _course(self, request):
        _require(request.match_info["course"] in self.courses, "no such course", 404)
        return self.courses[request.match_info["course"]]

    def _allowed_course(self, request, scope):
        grant = self.access_tokens.get(_bearer(request))
        _require(grant and self.clock() < grant.expires, "bad access token", 401)
        _require(scope in grant.scopes, "the access token lacks the scope", 401)
        return self._course(request)

    # The roster and the gradebook

    def _one_page(self, request, everything):
        """The part that was asked for, and the headers that lead to the next."""
        mark = request.query.get("Page", "From0")
        _require(mark.startswith("From") and "page" not in request.query, "no such page", 404)
        start = int(mark.removeprefix("From"))
        end = start + min(int(request.query.get("limit", self.page_size)), self.page_size)
        following = request.rel_url.update_query(Page=f"From{end}")
        link = {"Link": f'<{self.issuer}{following}>; rel="next"'}
        return everything[start:end], link if end < len(everything) else {}

    async def _roster(self, request):
        course = self._allowed_course(request, ROSTER_SCOPE)
        _require(ROSTER_TYPE in request.headers.get("Accept", ""), "bad Accept", 406)
        members, headers = self._one_page(request, course.members)
        roster = {
            "id": str(request.url),
            "context": {"id": course.id, "title": course.title},
            "members": [_in_roster(member) for member in members],
        }
        return web.json_response(roster, headers=headers, content_type=ROSTER_TYPE)

    def _gradebook(self, request, scope):
        course = self._allowed_course(request, scope)
        _require(request.query.get("type_id") == "1", "the query string was lost", 404)
        return course

    def _item(self, request, scope):
        items = self._gradebook(request, scope).line_items
        item = next((e for e in items if URL(e.url).name == request.match_info["item"]), None)
        _require(item, "no such line item", 404)
        return item

    async def _list_items(self, request):
        items = [each.as_json() for each in self._gradebook(request, LINE_ITEM_SCOPE).line_items]
        _require(LINE_ITEMS_TYPE in request.headers.get("Accept", ""), "bad Accept", 406)
        filters = {"resource_id": "resourceId", "resource_link_id": "resourceLinkId", "tag": "tag"}
        for parameter, name in filters.items():
            if parameter in request.query:
                items = [each for each in items if each.get(name) == request.query[parameter]]
        items, headers = self._one_page(request, items)
        return web.json_response(items, headers=headers, content_type=LINE_ITEMS_TYPE)

    async def _create_item(self, request):
        course = self._gradebook(request, LINE_ITEM_SCOPE)
        url = f"{self.issuer}{request.path}/{_new_id()}?type_id=1"
        item = LineItem(url, await _item_fields(request))
        course.line_items.append(item)
        return web.json_response(item.as_json(), status=201, content_type=LINE_ITEM_TYPE)

    async def _get_item(self, request):
        item = self._item(request, LINE_ITEM_SCOPE)
        return web.json_response(item.as_json(), content_type=LINE_ITEM_TYPE)

    async def _update_item(self, request):
        self._item(request, LINE_ITEM_SCOPE).fields = await _item_fields(request)
        return await self._get_item(request)

    async def _results(self, request):
        comments = self._item(request, RESULT_SCOPE).comments
        return web.json_response([{"userId": sub, "comment": e} for sub, e in comments.items()])

    async def _score(self, request):
        item = self._item(request, SCORE_SCOPE)
        score = await _body(request, SCORE_TYPE)
        _needs(score, "userId", "timestamp")
        _require(score.get("activityProgress") in ACTIVITY_PROGRESS, "bad activityProgress")
        _require(score.get("gradingProgress") in GRADING_PROGRESS, "bad gradingProgress")
        given, out_of = score.get("scoreGiven"), score.get("scoreMaximum")
        if given is not None:
            _require(_is_number(given) and given >= 0, "bad scoreGiven")
            _require(_is_number(out_of) and out_of > 0, "bad scoreMaximum")
        sub, second = score["userId"], _second(score["timestamp"])
        member = self._course(request).member(sub)
        graded = member and member.active and any(role.graded for role in member.roles)
        _require(graded, "the user is not a student of the course", self.not_student_status)
        fresh = second > item.seconds.get(sub, -1)
        _require(fresh, "a score as recent is already there", self.stale_score_status)
        item.seconds[sub] = second
        item.comments[sub] = score.get("comment")
        item.scores.append(score)
        # Whatever its name says, this makes Canvas keep the tool's own earlier mark too.
        extension = score.get("https://canvas.instructure.com/lti/submission", {})
        keeps_any_mark = extension.get("prioritize_non_tool_grade")
        if given is None or score["gradingProgress"] != "FullyGraded":
            item.marks.pop(sub, None)
        elif item.marks.get(sub) is None or not keeps_any_mark:
            item.marks[sub] = round(min(given / out_of, 1) * item.fields["scoreMaximum"], 5)
        return web.Response(status=204)


class _LoopbackJar(CookieJar):
    def filter_cookies(self, request_url):
        """Send `Secure` cookies too, as a browser does on loopback."""
        return super().filter_cookies(request_url.with_scheme("https"))


def new_client():
    """One person's client. It keeps cookies, but only a real browser enforces SameSite."""
    return ClientSession(cookie_jar=_LoopbackJar(unsafe=True))


async def submit(http, form, method="POST"):
    """Send a form as a page on another site would, and follow the redirects."""
    if method == "GET":
        return await _page(http.get(URL(form.action).update_query(form.fields)))
    headers = {"Origin": "http://localhost", "Sec-Fetch-Site": "cross-site"}
    return await _page(http.post(form.action, data=form.fields, headers=headers))


class _Launch(NamedTuple):
    tool: Tool
    course: Course
    member: Member
    spoil: Spoil


class _Grant(NamedTuple):
    scopes: list[str]
    expires: float


class _Refusal(Exception):
    def __init__(self, reason, status=400):
        self.reason, self.status = reason, status


class _FormReader(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.form = Form(attrs["action"], {})
        elif tag == "input":
            self.form.fields[attrs["name"]] = attrs["value"]


def _require(condition, reason, status=400):
    if not condition:
        raise _Refusal(reason, status)


def _expect(sent, **wanted):
    for name, value in wanted.items():
        _require(sent.get(name) == value, f"{name} must be {value}")


def _needs(sent, *names):
    for name in names:
        _require(sent.get(name), f"{name} is missing")


def _present(fields):
    return {name: value for name, value in fields.items() if value is not None}


def _is_number(value):
    return type(value) in (int, float)


def _bearer(request):
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme == "Bearer" else None


def _second(timestamp):
    try:
        moment = datetime.fromisoformat(timestamp)
    except (TypeError, ValueError):
        raise _Refusal("the timestamp is not ISO 8601") from None
    _require(moment.tzinfo, "the timestamp has no time zone")
    return int(moment.timestamp())


def _in_roster(member):
    return member.details() | _present(
        {
            "user_id": member.sub,
            "status": "Active" if member.active else "Inactive",
            "roles": [role.in_roster for role in member.roles if role.in_roster],
            "lis_person_sourcedid": None if member.withheld else member.number,
        }
    )


async def _body(request, content_type):
    _require(request.content_type == content_type, f"the type must be {content_type}", 415)
    try:
        return await request.json()
    except ValueError:
        raise _Refusal("the body is not JSON") from None


async def _item_fields(request):
    fields = await _body(request, LINE_ITEM_TYPE)
    _needs(fields, "label", "scoreMaximum")
    _require(_is_number(fields["scoreMaximum"]) and fields["scoreMaximum"] > 0, "bad scoreMaximum")
    return fields


async def _page(asking):
    async with asking as response:
        return Page(response.status, response.url, await response.text(), response.headers)


def _html(body):
    return web.Response(text=f"<!doctype html><body>{body}</body>", content_type="text/html")


def _posting(form):
    inputs = "".join(
        f'<input type="hidden" name="{name}" value="{escape(value)}">'
        for name, value in form.fields.items()
    )
    return _html(f"""<form method="post" action="{escape(form.action)}">{inputs}</form>
        <script>document.forms[0].submit()</script>""")
