"""Class lists as course systems export them, and as teachers import them again."""

import pytest
from pydantic import TypeAdapter

from simplerace_league.people.class_list import parse_class_list
from simplerace_league.people.erasure import Erasure, find_person
from simplerace_league.people.names import clean_name
from simplerace_league.sandbox import workbook
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Name
from simplerace_protocol.text import printable
from tests.league import ops
from tests.league.harness import load, notes_on_students
from tests.league.sheets import ods, xlsx, zipped
from tests.support import refused, simplerace

FIRST = "student id,name,email\n0071,Ann A,a@example.org\n0072,Bo B,b@example.org\n"
SHEET = [["First name", "Last name", "ID number", "Groups"], ["Ann", "Å", 71, "Red"]]


def stored(league):
    teams = {team.id: team.name for team in league.read.team_names()}
    return [(s.student_id, s.name, s.email, teams[s.team]) for s in league.people.students()]


EXPORTS = {
    "github": (
        "identifier,github_username,github_id,name\nx1,ann,5,Ann\nx2,,,\nx3,cy,6,\n",
        [("x1", "Ann", "", "Ann"), ("x2", "", "", "x2"), ("x3", "", "", "x3")],
    ),
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Group project (12)\n,,,,,Manual Posting\n"
        f' Points Possible,,,,,9\n"A, Ann",5,,aa,Lab,3\n"Student, Test",9,,{"3f" * 20},Lab,\n',
        [("5", "A, Ann", "", "A, Ann")],
    ),
    "gradescope": (
        "Name,SID,Email,Team work,Team work - Max Points\nAnn,71,a@x.org,3,9\n",
        [("71", "Ann", "a@x.org", "Ann")],
    ),
    "brightspace": (
        "OrgDefinedId,Last Name,First Name,Team Points Grade <Numeric>,End-of-Line Indicator\n"
        "#071,A,Ann,3,#\n",
        [("071", "Ann A", "", "Ann A")],
    ),
    "blackboard": (
        "Last Name\tFirst Name\tUsername\tStudent ID\nÅ\tAnn\taa\t71\n\t\tt_previewuser\t\n".encode(
            "utf-16"
        ),
        [("71", "Ann Å", "", "Ann Å")],
    ),
    "group-number": ("SID,Group Number\n71,1\n72,1\n", [("71", "", "", "1"), ("72", "", "", "1")]),
    "surname": ("Name,Surname\nAnn,A\n", [("", "Ann A", "", "Ann A")]),
    "whole-name": ("Name,Surname\nAnn A,A\n", [("", "Ann A", "", "Ann A")]),
    "markdown": ("```\n| id | team |\n|:--|---|\n| 1 | Red |\n```\n", [("1", "", "", "Red")]),
    "japanese": ("名,姓,IDナンバー,グループ\n花,森,1,赤\n", [("1", "森 花", "", "赤")]),
    "chinese": ("名,姓,学号,小组\n明,李,1,红\n", [("1", "李 明", "", "红")]),
    "xlsx": (xlsx(SHEET), [("71", "Ann Å", "", "Red")]),
    "ods": (ods(SHEET), [("71", "Ann Å", "", "Red")]),
    "merged-cells": (
        xlsx(
            [["id", "team"], [1, "Red"], [2]],
            after='<mergeCells><mergeCell ref="B2:B3"/></mergeCells>',
        ),
        [("1", "", "", "Red"), ("2", "", "", "Red")],
    ),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_needs_no_flags(season, kind):
    data, students = EXPORTS[kind]
    load(season, data)
    assert stored(season) == students


@pytest.mark.parametrize(
    "header",
    [
        "Vorname;Nachname;Matrikelnummer;E-Mail-Adresse;Gruppe",
        "Prénom;Nom;Numéro d\u2019identification;Adresse de courriel;Groupes",
        "Nombre;Apellido(s);Número de ID;Dirección de correo;Grupos",
        "Nome;Cognome;Codice identificativo;Indirizzo email;Gruppi",
        "Nome;Sobrenome;Número de identificação;Endereço de e-mail;Grupos",
        "Voornaam;Achternaam;ID-nummer;E-mailadres;Groepen",
        "Imię;Nazwisko;Numer ID;Adres e-mail;Grupy",
        "Имя;Фамилия;Индивидуальный номер;Адрес электронной почты;Группы",
    ],
)
def test_headings_in_other_languages(season, header):
    load(season, header + "\nAnn;A;71;a@x.org;Red\n")
    assert stored(season) == [("71", "Ann A", "a@x.org", "Red")]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        ("id,team,team\n1,Red,Blue\n", "repeated_column"),
        ("id,name\n07,A\n7,B\n", "repeated_student"),
        ("id,email\n7,a@x.org\n,a@x.org\n", "repeated_student"),
        ("team\nRed\u202e\n", "unprintable_text"),
        pytest.param(xlsx([["id"], [12345678901234567]]), "rounded_id", id="rounded"),
    ],
)
def test_a_doubt_stops_the_import(season, data, code):
    with refused(code):
        load(season, data)
    assert not season.teams()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("name,Kennung\nA,1001\nB,1002\n", "'Kennung' looks like students' IDs"),
        ("name,Lab group\nA,1\n", "'Lab group' looks like teams"),
        ("id,Table\n1,x\n2,x\n3,y\n4,y\n5,z\n6,z\n", "'Table' looks like teams"),
    ],
)
def test_a_column_that_may_matter_is_named_with_what_it_looks_like(season, data, cause):
    with refused("unknown_heading") as caught:
        load(season, data)
    assert cause in caught.value.cause and caught.value.operation == "roster.column"
    assert not season.teams()


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ([("desk", "name")], "bad_column_choice"),
        ([("id", "name"), ("id", "email")], "bad_column_choice"),
        ([("team", "Desk")], "no_such_column"),
    ],
)
def test_a_wrong_choice_of_column_is_blamed_on_that_argument(columns, code):
    with refused(code) as caught:
        parse_class_list(FIRST.encode(), columns)
    assert list(caught.value.fields) == ["column"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(xlsx(SHEET)[:200], "damaged", id="damaged"),
        pytest.param(
            xlsx(SHEET, '<row r="9000"><c r="ZZ9000"><v>1</v></c></row>'), "too large", id="large"
        ),
    ],
)
def test_a_bad_workbook_stops_the_import(season, data, cause):
    with pytest.raises(UserError, match=cause):
        load(season, data)
    assert not season.teams()


def test_a_missing_extra_is_named_and_text_needs_none(season, monkeypatch):
    monkeypatch.setattr("simplerace_protocol.extras.find_spec", lambda name: None)
    with refused("missing_extra"):
        load(season, xlsx(SHEET))
    assert load(season, FIRST)


@pytest.mark.parametrize(
    "again",
    [
        "OrgDefinedId,Last Name,First Name\n#0071,A,Ann\n#0072,B,Bo\n",
        "id\n71\n72.0\n",
        "email\nb@example.org\na@example.org\n",
        'name\n"A, Ann"\nBo B\n',
    ],
)
def test_importing_again_knows_the_students_and_erases_nothing(season, again):
    load(season, FIRST)
    before = stored(season), season.teams()
    assert load(season, again) == {}
    assert (stored(season), season.teams()) == before


def test_emails_alone_put_known_students_in_a_team(season):
    load(season, FIRST)
    assert list(load(season, "email,group\na@example.org,Red\nb@example.org,Red\n")) == ["Red"]
    assert stored(season) == [
        ("0071", "Ann A", "a@example.org", "Red"),
        ("0072", "Bo B", "b@example.org", "Red"),
    ]


@pytest.mark.parametrize(
    ("again", "code"),
    [
        ("id,email\n71,\n,a@example.org\n", "repeated_student"),
        ("username,name\naa,Ann A\nbb,Bo B\n", "other_kind_of_id"),
    ],
)
def test_an_unclear_second_list_is_refused(season, again, code):
    load(season, FIRST)
    with refused(code):
        load(season, again)


def test_a_namesake_is_another_student(season):
    load(season, FIRST)
    load(season, "id,name\n73,Ann A\n")
    assert [each.student_id for each in season.people.students()] == ["0071", "0072", "73"]
    with refused("ambiguous_student"):
        load(season, "name,team\nAnn A,Red\n")


def test_two_ids_that_an_import_tells_apart_are_not_erased_together(season):
    load(season, "id,name\n0a71,Ann A\na71,Bo B\n")
    with season.db.writing():
        Erasure(season, find_person(season, "a71"), team_code=False).carry_out()
    assert [each.name for each in season.people.students()] == ["Ann A"]


def test_the_command_says_what_it_took_and_a_dry_run_changes_nothing(season, tmp_path):
    (file := tmp_path / "class.csv").write_text("Given,Family,Desk,Lab group\nAnn,A,Red,1\n")
    columns = ["name=given", "name=Family", "team=Desk", "skip=Lab group"]
    command = ["league", "roster", season.folder, file, *(f"--column={each}" for each in columns)]
    dry = simplerace(*command, "--dry-run")
    assert not dry.stdout and not season.teams()
    assert dry.stderr.splitlines()[:5] == [
        "Column for team: Desk",
        "Column for name: Given + Family",
        "Columns left out: Lab group",
        "Students with no email: 1 of 1. To send them sign-in links by mail, import a list with "
        "their emails. See `simplerace league roster`.",
        "Students on this list: 1. Teams on this list: 1.",
    ]
    assert simplerace(*command).stdout.startswith("team,token\nRed,")


@pytest.mark.parametrize("name", ["Red 👩\u200d🔬", "New \U0001fae8", "می\u200cشود"])
def test_joined_characters_are_kept_in_teams_seats_and_terminals(season, name):
    assert list(load(season, f"team\n{name}\n")) == [name]
    assert TypeAdapter(Name).validate_python(name) == printable(name) == name


def test_invisible_characters_make_no_name_of_their_own():
    assert clean_name("R\u200ded\u200c") == "Red"
    for name in ("\u200d", "a\u202eb", "a\u2066b", "a\x1bb"):
        with refused("bad_name"):
            clean_name(name)


def test_a_missing_id_and_groups_that_only_look_different_are_named(season):
    text = "id,name,team\n1,A,Red\n,B,Red.\n3,C,\uff32ed\n"
    done = season.do(ops.import_roster, text.encode(), dry_run=True)
    stop, wide, lacking, _ = notes_on_students(done)
    assert stop.startswith("Red and Red. are two") and wide.startswith("Red and \uff32ed are two")
    assert lacking == "Lines whose student has no ID: 3."


@pytest.mark.parametrize("fault", ["TypeError", "python_calamine.MergedCellsNotLoaded"])
def test_a_fault_of_the_reader_is_not_blamed_on_the_file(fault, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import python_calamine\n"
        "class Broken:\n"
        f"    def from_filelike(file): raise {fault}('our mistake')\n"
        "python_calamine.CalamineWorkbook = Broken\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="our mistake"):
        workbook.first_sheet(xlsx(SHEET))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(ods(SHEET)[:200], id="half-an-ods"),
        pytest.param(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2000), id="empty-xls"),
        pytest.param(zipped({"bot.py": ""}), id="another-zip"),
        pytest.param(xlsx(SHEET, "<row><c"), id="broken-xml"),
        pytest.param(
            xlsx(SHEET, '<row r="1000000"><c r="XFD1000000"><v>1</v></c></row>'), id="memory"
        ),
    ],
)
def test_a_bad_workbook_is_the_users_error(data):
    with pytest.raises(UserError, match="damaged"):
        workbook.first_sheet(data)


def notes_with(league, text, words):
    return [each for each in league.do(ops.import_roster, text.encode()).notes if words in each]


@pytest.mark.parametrize(
    "word",
    ["Default group", "Groupe par défaut", "No groups", "#N/A", "-", "Membre de plusieurs groupes"],
)
def test_a_word_for_no_group_makes_teams_of_one(season, word):
    (note,) = notes_with(season, f"name,group\nAnn,Red\nBo,{word}\nCy,{word}\n", "as no group")
    assert note.endswith(": 3, 4.")
    assert [team for *_, team in stored(season)] == ["Red", "Bo", "Cy"]


def test_a_large_group_is_named(season):
    text = "id,group\n" + "".join(f"{at},{'Rest' if at < 7 else 'Red'}\n" for at in range(13))
    (note,) = notes_with(season, text, "Large groups")
    assert note.endswith(": Rest (7).")


def test_a_cell_that_names_several_groups_is_named(season):
    text = 'id,groups\n1,Red\n2,"Lab 1, Red"\n3,Red; Blue\n4,Member of more than one group\n'
    assert notes_with(season, text, "several groups: 3, 4, 5.")


def test_missing_emails_are_counted_but_not_those_that_are_stored(season):
    assert notes_with(season, "id,email\n1,a@x.org\n2,\n", "no email: 1 of 2")
    (warning,) = season.do(ops.issue_links, url="https://example.org").warnings
    assert "no email: 1 of 2" in warning
    assert not notes_with(season, "id,email\n1,\n2,b@x.org\n", "no email")


@pytest.mark.parametrize(
    "header",
    [
        "Student Last Name,Student First Name,Student Username,Student ID,Student's email",
        "Apellidos,Nombre,Nombre de usuario,ID de estudiante,Correo",
        "Achternaam,Voornaam,Gebruikersnaam,Nummer (ID),E-mailadres",
        "Surname,First name,Username,IDナンバ,Email",
    ],
)
def test_names_are_kept_and_a_number_goes_before_a_username(season, header):
    load(season, header + "\nA,Ann,aa,71,a@x.org\n")
    assert stored(season) == [("71", "Ann A", "a@x.org", "Ann A")]


@pytest.mark.parametrize("text", ["id,Legal Last Name\n1,A\n", "id,Contact\n1,a@x.org\n"])
def test_names_or_emails_under_an_unknown_heading_are_not_lost(season, text):
    with refused("unknown_heading"):
        load(season, text)


def test_an_ods_with_merged_rows_is_refused_as_its_groups_would_fall_apart(season):
    with pytest.raises(UserError) as refusal:
        load(season, ods(SHEET, rows_spanned=2))
    assert refusal.value.code == "merged_cells"
