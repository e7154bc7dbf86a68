"""Admitting a platform: by copying values, or by dynamic registration."""

import json
import secrets
from typing import Any

from aiohttp import ClientSession, web
from yarl import URL

from simplerace_league.people.callers import NotAllowed, token_hash
from simplerace_protocol.errors import UserError
from simplerace_web.addresses import site_address
from simplerace_web.admin.sessions import Administrator
from simplerace_web.authentication import redirect
from simplerace_web.lti.client import PlatformError, ask
from simplerace_web.lti.expiring import Expiring
from simplerace_web.lti.pages import framed
from simplerace_web.lti.platforms import Platform, Platforms, check_address, checked_platform
from simplerace_web.middleware import Refusal, html, read_form, status_of
from simplerace_web.render import render

LINK_SECONDS = 3600
MAX_LINKS = 20
TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
SCOPES = (
    "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly",
    "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem",
    "https://purl.imsglobal.org/spec/lti-ags/scope/score",
    "https://purl.imsglobal.org/spec/lti-ags/scope/result.readonly",
)


class Registration:
    def __init__(
        self, platforms: Platforms, http: ClientSession, administrator: Administrator
    ) -> None:
        self._platforms, self._http, self._administrator = platforms, http, administrator
        self._links = Expiring[bool]("links that are unused", MAX_LINKS, LINK_SECONDS)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/lti/keys", self._keys),
            web.get("/lti/register", framed(self._register), allow_head=False),
            web.get("/admin/platforms", self._show),
            web.post("/admin/platforms/{action:add|remove|deployment|link}", self._change),
        ]

    async def _keys(self, request: web.Request) -> web.Response:
        return web.json_response({"keys": [self._platforms.key.as_dict(private=False)]})

    async def _show(self, request: web.Request) -> web.Response:
        await self._administrator.require(request)
        return self._page(request, {})

    def _page(
        self,
        request: web.Request,
        typed: dict[str, str],
        error: UserError | None = None,
        key: str | None = None,
    ) -> web.Response:
        page = render(
            "lti/platforms",
            platforms=self._platforms.admitted,
            address=site_address(request),
            typed=typed,
            error=error,
            key=key,
        )
        return html(page, status_of(error) if error else 200)

    async def _change(self, request: web.Request) -> web.Response:
        await self._administrator.require(request)
        action = request.match_info["action"]
        typed = {key: value.strip() for key, value in (await read_form(request)).items()}
        deployments = typed.get("deployment", "").split()
        try:
            if action == "link":
                self._links.add(token_hash(key := secrets.token_urlsafe()), True)
                return self._page(request, {}, key=key)
            if action == "add":
                values = {key: typed.get(key) or None for key in Platform.model_fields}
                await self._platforms.admit(checked_platform(values | {"deployments": deployments}))
            elif action == "remove":
                await self._platforms.remove(self._named(typed))
            else:
                values = (platform := self._named(typed)).model_dump()
                more = [*dict.fromkeys([*platform.deployments, *deployments])]
                await self._platforms.admit(checked_platform(values | {"deployments": more}))
        except UserError as error:
            return self._page(request, typed if action == "add" else {}, error)
        return redirect("/admin/platforms")

    def _named(self, typed: dict[str, str]) -> Platform:
        if found := self._platforms.find(typed.get("issuer", ""), typed.get("client_id", "")):
            return found
        raise Refusal(404, "that platform is not admitted", "choose one from the list")

    async def _register(self, request: web.Request) -> web.Response:
        """The platform opens this with no cookie of ours, so the link's key is what admits it."""
        if not (address := request.query.get("openid_configuration")):
            remedy = "paste it into the platform's field for dynamic registration"
            raise Refusal(400, "this link is for a platform to open", remedy)
        if not self._links.pop(token_hash(request.query.get("key", ""))):
            remedy = "ask the server's administrator for a new one"
            raise NotAllowed("link_used", "this link has been used, or has expired", remedy)
        headers = {"Accept": "application/json"}
        if token := request.query.get("registration_token"):
            headers["Authorization"] = f"Bearer {token}"
        try:
            platform = await self._registered(address, headers, site_address(request))
        except UserError as error:
            remedy = error.remedy or "put that right, and try again with a new link"
            raise UserError(error.code, error.cause, remedy) from None
        await self._platforms.admit(platform)
        return html(render("lti/framed", platform=platform))

    async def _registered(self, address: str, headers: dict[str, str], ours: str) -> Platform:
        check_address(address)
        offer = _as_map((await ask(self._http, "GET", address, headers)).json())
        check_address(issuer := str(offer.get("issuer")))
        if URL(issuer).origin() != URL(address).origin():  # or it could pose as another platform
            cause = f"the platform at {URL(address).host} calls itself {issuer}"
            raise PlatformError("platform_mistake", cause, "register it by copying the values")
        check_address(endpoint := str(offer.get("registration_endpoint")))
        values = {
            "name": URL(issuer).host,
            "issuer": issuer,
            "login_url": offer.get("authorization_endpoint"),
            "token_url": offer.get("token_endpoint"),
            "keys_url": offer.get("jwks_uri"),
            "audience": offer.get("authorization_server"),
        }
        headers = headers | {"Content-Type": "application/json"}
        answer = await ask(self._http, "POST", endpoint, headers, json.dumps(_tool(ours)).encode())
        made = _as_map(answer.json())
        deployment = _as_map(made.get(TOOL, {})).get("deployment_id")
        deployments = [str(deployment)] if deployment else []
        return checked_platform(
            values | {"client_id": made.get("client_id"), "deployments": deployments}
        )


def _as_map(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise PlatformError("platform_mistake", "the platform's answer is not a registration")
    return value


def _tool(address: str) -> dict[str, object]:
    launch = f"{address}/lti/launch"
    return {
        "application_type": "web",
        "response_types": ["id_token"],
        "grant_types": ["implicit", "client_credentials"],
        "client_name": "simplerace",
        "initiate_login_uri": f"{address}/lti/login",
        "redirect_uris": [launch],
        "jwks_uri": f"{address}/lti/keys",
        "token_endpoint_auth_method": "private_key_jwt",
        "scope": " ".join(SCOPES),
        TOOL: {
            "domain": URL(address).raw_authority,
            "target_link_uri": launch,
            "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
            "messages": [{"type": "LtiResourceLinkRequest", "target_link_uri": launch}],
        },
    }
