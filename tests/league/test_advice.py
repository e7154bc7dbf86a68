"""An error or a warning that advises an operation names one that exists."""

import ast

import simplerace_web.operations  # noqa: F401
from simplerace_league.operations import operations
from tests.support import ROOT

COMMANDS = {"run", "init", "verify"}  # which are no operations


def advised_in(path):
    """Each text in an `operation=`, or in the second argument of an `Advice`."""
    for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(call, ast.Call):
            given = [each.value for each in call.keywords if each.arg == "operation"]
            if ast.unparse(call.func) == "Advice":
                given += call.args[1:]
            for value in given:
                yield from texts_of(value)


def texts_of(value):
    assert not isinstance(value, ast.JoinedStr), f"write {ast.unparse(value)} out, to be checked"
    if isinstance(value, ast.IfExp):
        return texts_of(value.body) + texts_of(value.orelse)
    return [value.value] if isinstance(value, ast.Constant) and value.value else []


def test_all_advice_names_an_operation_or_one_of_its_arguments():
    known = COMMANDS | operations().keys()
    known |= {f"{name}.{each.name}" for name, op in operations().items() for each in op.arguments}
    advised = {
        (name, path.name)
        for path in ROOT.glob("*/simplerace_*/**/*.py")
        for name in advised_in(path)
    }
    assert {("links.renew", "importing.py"), ("verify", "operations.py")} <= advised
    assert {(name, file) for name, file in advised if name not in known} == set()
