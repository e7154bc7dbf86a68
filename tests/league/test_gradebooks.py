"""A course system's export goes in, and a file that the system imports comes out."""

import csv
from contextlib import closing

import pytest

from tests.league import importers, ops
from tests.league.harness import Course, load, milestone
from tests.league.sheets import (
    BLACKBOARD,
    BRIGHTSPACE,
    CANVAS,
    CLASS,
    MOODLE,
    fill,
    ods,
    xlsx,
)
from tests.support import refused, simplerace

MOODLE_MARKS = {
    "ann@example.org": {"Assignment: Week 4 (Real)": 4.5, "Week 8": 7.5},
    "BO@example.org": {"Assignment: Week 4 (Real)": 0, "Week 8": None},
}


def cells(text):
    return list(csv.reader(text.splitlines()))


def joined(text, separator, decimal="."):
    return "".join(
        separator.join(f'"{c.replace(".", decimal) if c[:1].isdigit() else c}"' for c in row)
        + "\r\n"
        for row in cells(text)
    )


CANVAS_MARKS = {
    "worth": {12: 5, "Week 8": 7.5},
    501: {12: 0, "Week 8": None},
    502: {12: 4.5, "Week 8": 7.5},
}
BLACKBOARD_MARKS = {"bo": {"12": 0, "Week 8": None}, "ann": {"12": 4.5, "Week 8": 7.5}}
ROUND_TRIPS = {
    "canvas": (CANVAS, CANVAS_MARKS),
    "canvas-semicolons": ("\ufeff" + joined(CANVAS, ";", ","), CANVAS_MARKS),
    "canvas-two-names": (
        "LastName,FirstName,ID,SIS User ID,SIS Login ID,Integration ID,Section,Week 4 (12)\n"
        "    Mögliche Punkte,,,,,,,5\nBerg,Bo,501,72,bo,,A,\nÅberg,Ann,502,71,ann,,A,\n"
        "Cole,Cy,503,73,cy,,A,\n",
        CANVAS_MARKS,
    ),
    "moodle": (MOODLE, MOODLE_MARKS),
    "moodle-decimal-commas": (joined(MOODLE, ";", ","), MOODLE_MARKS),
    "blackboard": ("\ufeff" + joined(BLACKBOARD, ","), BLACKBOARD_MARKS),
    "blackboard-xls": (joined(BLACKBOARD, "\t").encode("utf-16"), BLACKBOARD_MARKS),
    "brightspace": (
        BRIGHTSPACE,
        {"0072": {"Week 4": 0, "Week 8": None}, "0071": {"Week 4": 4.5, "Week 8": 7.5}},
    ),
}


@pytest.mark.parametrize("case", ROUND_TRIPS)
def test_the_import_sets_the_milestones_marks_and_no_others(case):
    export, expected = ROUND_TRIPS[case]
    system = case.split("-")[0]
    done = fill(export)
    assert done.system.lower() == system
    assert getattr(importers, system)(done.data) == expected
    assert done.suffix == (".xls" if case.endswith("xls") else ".csv")
    warnings = dict(each.split(": ") for each in done.warnings)
    assert len(warnings) == 3
    assert "Cy" in warnings["Only in the export, and so left out"]
    assert "Bo" in warnings["Week 8 is pending, and so blank"]
    assert warnings["Only in the league, so their marks are not in the file"] == "Di Dahl (79)."


def test_decimal_commas_go_back_as_they_came():
    assert b";4,5;7,5\r\n" in fill(joined(CANVAS, ";", ",")).data
    assert b'"4,5","7,5"' in fill(joined(BLACKBOARD, ",", ",")).data
    assert b'"4.5","7.5"' in fill(BLACKBOARD.replace("Needs Grading", '"1,2"')).data


def test_a_translated_moodle_export_keeps_only_a_key_without_gaps():
    done = fill(
        "Vorname,Nachname,ID-Nummer,E-Mail-Adresse,Aufgabe: Week 4 (Punkte),Zuletzt geladen\n"
        "Ann,Åberg,71,ann@example.org,-,1798000000\nBo,Berg,72,,-,1798000000\n"
    )
    assert cells(done.data.decode())[0][2:] == ["ID-Nummer", "Aufgabe: Week 4 (Punkte)", "Week 8"]
    assert "Identify users by ID-Nummer" in done.steps[0]


def test_a_row_with_no_key_is_left_out_and_named():
    done = fill(MOODLE.replace("BO@example.org", ""))
    assert list(importers.moodle(done.data)) == ["ann@example.org"]
    assert "Left out, as their Email address is empty: Bo Berg." in done.warnings


def test_an_excuse_or_a_mark_in_place_of_a_pending_one_stays_and_a_change_is_named():
    export = (
        "Student,ID,SIS Login ID,Section,week 4 (12),Week 8 (13)\nPoints Possible,,,,10,7.5\n"
        "Ann Åberg,1,ann@example.org,A,EX,2.00\nBo Berg,2,bo@example.org,A,0.00,6.00\n"
    )
    done = fill(export, CLASS[:2])
    assert importers.canvas(done.data) == {
        "worth": {12: 10, 13: 7.5},
        1: {12: "EX", 13: 7.5},
        2: {12: 0, 13: 6},
    }
    assert done.warnings == [
        "Excused from Week 4 in Canvas, and left so: Ann Åberg (1).",
        "These marks for Week 8 will change: Ann Åberg (1) from 2.00 to 7.5.",
        "Week 8 is pending, so the export's mark stays: Bo Berg (2).",
        "Week 4 is worth 10 in Canvas, but 5 in the league. The marks are not scaled, "
        "so change one of the two.",
    ]


@pytest.mark.parametrize(
    ("ann", "bo", "by_name"),
    [
        pytest.param(("ann", "", ""), ("BO", "", ""), False, id="usernames"),
        pytest.param(("502", "", ""), ("501", "", ""), False, id="canvas-ids"),
        pytest.param(("#071", "Annie Åberg", ""), ("72.0", "", ""), False, id="spellings"),
        pytest.param(("", "Ann Åberg", ""), ("", "Bo Berg", ""), True, id="names"),
    ],
)
def test_students_are_found_by_what_the_class_list_had(ann, bo, by_name):
    done = fill(CANVAS, [(*ann, 4.5, 7.5), (*bo, 0, None)])
    assert importers.canvas(done.data) == CANVAS_MARKS
    assert any("by name alone" in each for each in done.warnings) == by_name


def test_an_id_of_another_kind_takes_no_mark():
    export = CANVAS.replace(",503,", ",79,")  # Cy's ID in Canvas is Di's student number
    assert importers.canvas(fill(export).data) == CANVAS_MARKS


def test_names_and_titles_are_not_formulas():
    done = fill(MOODLE.replace("Ann,", "=Ann Ann,"), milestones={"=1+1": 5})
    header, ann, _ = cells(done.data.decode())
    assert (header[-1], ann[0]) == ("'=1+1", "'=Ann Ann")


@pytest.mark.parametrize(
    ("export", "students", "code"),
    [
        (CANVAS.replace("Cole, Cy", "Berg, Bo"), [("", "Bo Berg", "")], "repeated_student"),
        (
            CANVAS.replace("Cole, Cy", "Berg, Bo"),
            [CLASS[0], ("", "Bo Berg", "")],
            "ambiguous_student",
        ),
        (MOODLE.replace("cy@", "ann@"), [("", "", "ann@example.org")], "repeated_student"),
        (CANVAS.replace(",73,", ",071,"), CLASS, "repeated_student"),
        (CANVAS, [("", "Bo Berg", "a@x.org"), ("", "Bo Berg", "b@x.org")], "ambiguous_student"),
        (CANVAS.replace(",503,", ",71,"), [("71", "", "")], "ambiguous_student"),
        (CANVAS, [("73", "Di Dahl", "")], "student_mismatch"),
        (MOODLE, [("71", "", ""), ("5", "", "ann@example.org")], "student_mismatch"),
        (CANVAS, CLASS[2:], "no_students_in_common"),
        (CANVAS.replace(",71,", ",7.1E+11,"), CLASS, "rounded_id"),
        (BLACKBOARD.replace(",cy,", ",bo,"), CLASS, "repeated_student"),
        (BLACKBOARD.replace("Username", "Nick"), CLASS, "no_id_column"),
        (CANVAS.replace("Essay", "Week 4"), CLASS, "repeated_column"),
        (MOODLE.replace("4 (Real)", "4 (Letter)"), CLASS, "column_without_points"),
        (BRIGHTSPACE.replace("4 Points", "4 Weighted"), CLASS, "column_without_points"),
        ("student id,name\n71,Ann\n", CLASS, "unknown_course_system"),
        ("", CLASS, "unknown_course_system"),
        (CANVAS.encode("latin-1"), CLASS, "bad_encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_doubt_is_a_message(export, students, code):
    with refused(code):
        fill(export, [(student_id, name, email, 1, 1) for student_id, name, email, *_ in students])


@pytest.mark.parametrize(
    ("export", "name", "why"),
    [
        (CANVAS, "The Final Score", "silently drops any title with 'Final Score'"),
        (CANVAS, "Round (11)", "ID of another assignment"),
        (CANVAS, "Notes", "not an assignment"),
        (CANVAS, "Section", "not an assignment"),
        (BLACKBOARD, "Total", "calculates"),
        (BLACKBOARD, "Round |11", "ID of another column"),
        (BLACKBOARD, "Username", "another column of that name"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_name_that_the_system_would_misread_is_refused(export, name, why):
    with refused("unusable_milestone_name") as caught:
        fill(export, milestones={name: 5})
    assert why in caught.value.cause


@pytest.fixture
def term(tmp_path):
    """Week 4 is released, and Ann alone handed in. Week 8 is due in a hundred years."""
    text = milestone("Week 4", 1, "{between = [0, 10], points = 5}")
    text += milestone("Week 8", 36_500, "{score = 5, points = 7.5}")
    with closing(Course(tmp_path / "league", text)) as league:
        load(league, "team,id,name\nAces,71,Ann Åberg\nBolts,72,Bo Berg\nDots,79,Di Dahl\n")
        league.hand_in(0, "Aces", 9)
        league.go_to(2)
        league.do(ops.release_marks, "Week 4", confirm=True)
        yield league


def test_the_command_writes_a_leagues_marks_into_a_new_file(term, tmp_path):
    export, out = tmp_path / "export.csv", tmp_path / "import.csv"
    export.write_text(CANVAS, "utf-8")

    def run(*file):
        return simplerace("league", "gradebook", term.folder, *file, "--into", export, check=False)

    done = run(out)
    assert importers.canvas(out.read_bytes()) == CANVAS_MARKS | {502: {12: 4.5, "Week 8": None}}
    assert "for Canvas" in done.stdout
    for words in ("Cole, Cy (73)", "Di Dahl (79)", "Week 8 is pending, and so blank: every"):
        assert words in done.stderr
    assert "exists already" in run(export).stderr
    assert export.read_text("utf-8") == CANVAS
    assert run().stdout.splitlines() == out.read_text("utf-8-sig").splitlines()
    assert "import.csv" in run(out.with_suffix(".xlsx")).stderr
    assert not out.with_suffix(".xlsx").exists()


@pytest.mark.parametrize("workbook", [xlsx, ods])
def test_moodles_workbooks_give_a_csv(term, workbook):
    done = term.do(ops.gradebook_into, into=workbook(cells(MOODLE.replace(",Berg,,", ",Berg,72,"))))
    assert importers.moodle(done.data, "ID number") == {
        "0071": {"Assignment: Week 4 (Real)": 4.5, "Week 8": None},
        "72": {"Assignment: Week 4 (Real)": 0, "Week 8": None},
    }


def test_only_the_organiser_gets_marks_and_only_with_milestones(season):
    with pytest.raises(ops.NotAllowed):
        ops.gradebook_into(season, ops.PUBLIC, into=CANVAS.encode())
    with refused("no_milestones"):
        season.do(ops.gradebook_into, into=CANVAS.encode())


@pytest.mark.parametrize("kind", [" \uff08Real\uff09", "\uff08Real\uff09"])
def test_a_moodle_column_is_found_with_full_width_brackets(kind):
    done = fill(MOODLE.replace("Week 4 (Real)", f"Week 4{kind}"))
    assert f"Assignment: Week 4{kind}" in cells(done.data.decode())[0]


def moodle_with(*headings, cell="3.00"):
    """A French export with these columns of marks."""
    return (
        f"Prénom,Nom de famille,Adresse de courriel,{''.join(f'{h},' for h in headings)}Dernier\n"
        f"Ann,Åberg,ann@example.org,{f'{cell},' * len(headings)}1798000000\n"
    )


@pytest.mark.parametrize(
    ("assignment", "quiz", "real", "letter"),
    [
        ("Devoir\xa0", "Test\xa0", "Brut", "Lettre"),
        ("Aufgabe: ", "Test: ", "Punkte", "Note"),
        ("Tarea:", "Cuestionario:", "Real", "Letra"),
        ("作业\uff1a", "测验\uff1a", "分数", "分数段"),
        ("과제 :", "퀴즈 :", "실점수", "문자"),
        ("", "An unknown word: ", "Real", "An unknown word"),
    ],
)
def test_moodles_points_are_filled_and_no_quiz_in_any_language(assignment, quiz, real, letter):
    ours, letters = (f"{assignment}Week 4 ({shown})" for shown in (real, letter))
    quiz = f"{quiz}Week 4 ({real})"
    done = fill(moodle_with(quiz, letters, ours), CLASS[:1], {"Week 4": 5})
    assert importers.moodle(done.data, "Adresse de courriel") == {
        "ann@example.org": {ours.replace("\xa0", " "): 4.5}
    }
    assert "from 3.00 to 4.5" in done.warnings[0]
    done = fill(moodle_with(quiz), CLASS[:1], {"Week 4": 5})
    assert cells(done.data.decode())[0][3:] == ["Week 4"]
    assert "left alone" in done.steps[1]
    with refused("column_without_points"):
        fill(moodle_with(letters, cell="-"))


def test_a_translated_moodle_export_needs_no_items_but_a_class_list_is_none():
    assert fill(moodle_with()).system == "Moodle"
    with refused("unknown_course_system"):
        fill("email,student id\nann@example.org,1798000000\n")


@pytest.mark.parametrize(
    "export",
    [
        *(
            pytest.param(BLACKBOARD.replace("5 Score] |12", f"5 {shown}] |12"), id=shown)
            for shown in ("Letter", "Percentage", "Text", "Complete/Incomplete", "Porcentaje")
        ),
        pytest.param(CANVAS.replace("3.00", "B+"), id="canvas-letter"),
        pytest.param(CANVAS.replace("3.00", "60%"), id="canvas-percentage"),
        pytest.param(BRIGHTSPACE.replace("Numeric MaxPoints:5", "PassFail MaxPoints:5"), id="pass"),
    ],
)
def test_a_column_without_points_is_refused(export):
    with refused("column_without_points"):
        fill(export)


def test_a_spanish_blackboard_export_is_filled_but_not_its_total():
    export = (
        "Apellidos,Nombre,Nombre de usuario,ID de estudiante,Week 4 [Puntos totales: 5 Puntuación]"
        " |12,Suma [Puntos totales: hasta 5 Puntuación] |13\nÅberg,Ann,ann,71,,\n"
    )
    assert cells(fill(export).data.decode())[1] == ["Åberg", "Ann", "ann", "71", "4.5", "7.5"]
    with refused("unusable_milestone_name"):
        fill(export, milestones={"Suma": 5})


def test_blackboards_steps_are_those_of_ultra():
    how, _, new = fill(BLACKBOARD).steps
    assert "Gradebook, then Upload" in how
    assert "worth 100" in new and "worth 7.5" in new


def test_a_student_whom_canvas_did_not_assign_is_named():
    done = fill(CANVAS.replace("9.25,,", "9.25,N/A,"))
    assert importers.canvas(done.data)[502] == {"Week 8": 7.5}
    assert any("not assigned" in each and "Ann" in each for each in done.warnings)
