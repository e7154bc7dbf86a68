"""Spreadsheets, and the gradebooks that course systems export."""

import io
import zipfile

from simplerace_league.course.gradebook import course_import
from simplerace_league.people.students import Student

MILESTONES = {"Week 4": 5, "Week 8": 7.5}
CLASS = [
    ("0071", "Ann Åberg", "ann@example.org", 4.5, 7.5),
    ("72", "Bo Berg", "bo@example.org", 0, None),
    ("79", "Di Dahl", "di@example.org", 5, 1),
]
CANVAS = f"""\
Student,ID,SIS User ID,SIS Login ID,Section,Notes,Essay (11),Week 4 (12),Current Score
,,,,,,,Manual Posting,
    Points Possible,,,,,,10.00,5.00,(read only)
"Berg, Bo",501,0072,bo,Lab 1,Ill,8.00,,80.00
"Åberg, Ann",502,71,ann,Lab 1,,9.25,,92.50
"Cole, Cy",503,73,cy,Lab 2,,7.00,3.00,66.67
"Student, Test",504,,{"3f" * 20},Lab 1,,,,
"""
MOODLE = """\
First name,Last name,ID number,Institution,Department,Email address,Quiz: Week 8 (Real),\
Assignment: Week 4 (Real),Assignment: Week 4 (Percentage),Last downloaded from this course
Ann,Åberg,0071,,,ann@example.org,9.25,-,-,1798000000
Bo,Berg,,,,BO@example.org,8.00,-,-,1798000000
Cy,Cole,73,,,cy@example.org,7.00,3.00,60.00 %,1798000000
"""
BLACKBOARD = """\
Last Name,First Name,Username,Student ID,Last Access,Availability,\
Total [Total Pts: up to 15 Score] |10,Essay [Total Pts: 10 Score] |11,\
Week 4 [Total Pts: 5 Score] |12
Berg,Bo,bo,72,2027-01-05 10:00:00,Yes,8.00,8.00,Needs Grading
Åberg,Ann,ann,71,,Yes,9.25,9.25,
Cole,Cy,cy,73,,Yes,10.00,7.00,3.00
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,Essay Points Grade <Numeric MaxPoints:10>,\
Week 4 Points Grade <Numeric MaxPoints:5 Weight:20>,End-of-Line Indicator
#0072,#bo,Berg,Bo,8,,#
#0071,#ann,Åberg,Ann,9.25,,#
#0073,#cy,Cole,Cy,7,3,#
"""


def fill(export, students=CLASS, milestones=MILESTONES):
    marks = {
        Student(at, 0, student_id, name, email): dict(zip(milestones, points, strict=False))
        for at, (student_id, name, email, *points) in enumerate(students)
    }
    return course_import(export.encode() if isinstance(export, str) else export, milestones, marks)


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file.getvalue()


def xlsx(rows, more_rows="", after=""):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows) + more_rows
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def link(kind, target):
        one = f'<Relationship Id="a" Type="{kinds}/{kind}" Target="{target}"/>'
        return f"<Relationships>{one}</Relationships>"

    sheets = '<sheets><sheet name="One" sheetId="1" r:id="a"/></sheets>'
    return zipped(
        {
            "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/a.xml"),
            "xl/worksheets/a.xml": f"<worksheet><sheetData>{data}</sheetData>{after}</worksheet>",
        }
    )


def ods(rows, rows_spanned=1):
    cell = f'<table:table-cell table:number-rows-spanned="{rows_spanned}" '
    cell += 'office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    data = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<a><table:table table:name="One">{data}</table:table></a>',
        }
    )
