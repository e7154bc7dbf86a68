"""The pages agree with the declarations and the commands, and their links lead somewhere."""

import inspect
import re
from typing import get_args

import pytest
from typer.main import get_command

from docs.generate import current_files, with_tables
from simplerace import run
from simplerace_cli import main, serve
from simplerace_protocol import Code
from simplerace_protocol.messages import json_schema
from simplerace_web.openapi import describe
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def words_in_code(page):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`(.*?)`", prose(ROOT / page)))))


def test_generated_files_are_current():
    stale = [path.name for path, text in current_files().items() if path.read_text("utf-8") != text]
    assert not stale, "run python docs/generate.py"


def test_a_stale_table_is_replaced():
    page = with_tables("a\n<!-- generated: simplerace rules -->\nstale\n<!-- end -->\nb")
    assert "| `mass` | divides every force |  | 10 | 5 to 100 |" in page
    assert "stale" not in page
    assert page.startswith("a\n") and page.endswith("\nb")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_protocol_page_names_every_key_and_code():
    keys = {key for model in json_schema()["$defs"].values() for key in model["properties"]}
    assert keys | set(get_args(Code)) <= words_in_code("docs/protocol.md")


def test_the_api_page_names_every_route_and_the_keys_of_a_refusal():
    page, found = (ROOT / "docs/api.md").read_text("utf-8"), describe()
    for path, methods in found["paths"].items():
        for method in methods:
            assert f"`{method.upper()} {path}`" in page
    for key in found["components"]["schemas"]["Refused"]["properties"]:
        assert f"`{key}`" in page


def test_the_architectures_examples_are_in_the_code():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    examples = re.findall(r"<!-- from: (\S+) -->\n```\w+\n(.*?)```", page, re.DOTALL)
    assert examples
    for path, example in examples:
        code = (ROOT / path).read_text("utf-8")
        assert " ".join(example.split()) in " ".join(code.split()), path


def test_the_pages_name_every_option_and_flag():
    commands = get_command(main.app).commands
    flags = {
        flag
        for command in (commands["score"], commands["race"], get_command(serve.app))
        for parameter in command.params
        for flag in parameter.opts
        if flag.startswith("--")
    }
    options = set(inspect.signature(run).parameters) - {"bot"}
    named = set().union(*map(words_in_code, PAGES))
    assert flags <= named
    assert options <= words_in_code("docs/bots.md")
