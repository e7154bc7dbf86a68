"""Which column of a class list holds what. An ambiguous column stops the import."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from simplerace_protocol.errors import UserError


def plain(text: str) -> str:
    """Keep only the letters and digits, in lower case and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def plain_words(listed: str) -> list[str]:
    return [plain(each) for each in listed.split(",")]


def _of_a_student(listed: str) -> list[str]:
    """These headings, and then each as in "Student Last Name" or "Student's email"."""
    return [whose + each for whose in ("", "student", "students") for each in plain_words(listed)]


ID_NUMBERS = _of_a_student(
    "student id, student number, student no, SIS User ID, ID number, OrgDefinedId, "
    "matriculation number, user id, id, SID, identifier, roster identifier, Matrikelnummer, "
    "Matrikelnr, ID-Nummer, numéro d'identification, numéro d'étudiant, numéro étudiant, "
    "número de ID, número de identificación, matrícula, codice identificativo, matricola, "
    "número de identificação, número de identificação (ID), studentnummer, numer ID, "
    "numer indeksu, numer albumu, индивидуальный номер, идентификационный номер, "
    "ID de estudiante, ID del estudiante, ID de alumno, ID do aluno, ID studente, ID étudiant, "
    "Studenten-ID, número ID, Nummer (ID), IDナンバ, "
    "IDナンバー, ID番号, 学籍番号, 学号, 學號, ID号, 编号"
)
USERNAMES = _of_a_student(
    "username, login id, SIS Login ID, canvas user id, NetID, Anmeldename, Benutzername, "
    "nom d'utilisateur, nombre de usuario, nome utente, identificação de usuário, "
    "nome de usuário, nome de utilizador, gebruikersnaam, nazwa użytkownika, логин, "
    "ユーザ名, 用户名"
)

# Of several headings for one field, the earliest here wins.
HEADINGS = {
    "team": plain_words(
        "team, team name, teams, group, group name, groups, group code, team id, group id, "
        "team number, team no, group number, group no, project team, project group, "
        "project groups, Gruppe, Gruppen, Gruppenname, équipe, groupe, groupes, equipo, equipe, "
        "grupo, grupos, squadra, gruppo, gruppi, groep, groepen, zespół, grupa, grupy, команда, "
        "группа, группы, チーム, グループ, 小组, 小組, 群組, 分組"
    ),
    "alias": plain_words("alias, team alias, public name"),
    "id": [*ID_NUMBERS, *USERNAMES, plain("github username")],
    # Beside a column of first or of last names, several of these mean the other part.
    "name": _of_a_student(
        "name, student name, full name, student, vollständiger Name, nom complet, nom, "
        "nombre completo, nombre, nome completo, nome, volledige naam, naam, imię i nazwisko, "
        "ФИО, имя, 氏名, 名前, 姓名"
    ),
    "first": _of_a_student(
        "first name, given name, first, forename, Vorname, prénom, primeiro nome, nome próprio, "
        "voornaam, imię, 名, 名字"
    ),
    "last": _of_a_student(
        "last name, surname, family name, last, Nachname, Familienname, nom de famille, "
        "apellidos, apellido, cognome, sobrenome, apelido, último nome, achternaam, nazwisko, "
        "фамилия, 姓, 姓氏"
    ),
    "email": _of_a_student(
        "email, email address, mail, E-Mail-Adresse, adresse de courriel, adresse e-mail, "
        "courriel, dirección de correo, correo electrónico, correo, indirizzo email, "
        "endereço de e-mail, e-mailadres, adres e-mail, адрес электронной почты, "
        "メールアドレス, 电子邮件地址, 电子邮件, 邮箱, 電子郵件信箱"
    ),
}

# These hold neither IDs nor teams, whatever their values look like.
UNRELATED = plain_words(
    "section, sections, section name, role, roles, status, availability, last access, "
    "child course id, root account, integration id, github id, submission id, grouping, phone, "
    "phone number, year, major, program, programme, level, city, country, notes, "
    "institution, institución, istituzione, instituição, instituut, instelling, instytucja, "
    "учреждение (организация), 所属組織, 机构, department, Abteilung, département, departamento, "
    "dipartimento, afdeling, wydział, отдел, 部署, 系别, 部门"
)


# What course systems and people write in place of a group.
NO_GROUP = plain_words(
    "default group, no group, no groups, no team, not in a group, none, n/a, null, TBD, "
    "unassigned, not assigned, ungrouped, unassigned students, individual, Standard-Gruppe, "
    "keine Gruppe, keine Gruppen, ohne Gruppe, groupe par défaut, aucun groupe, sans groupe, "
    "grupo predeterminado, grupo por defecto, sin grupo, no hay grupos, grup per defecte, "
    "sense grup, sense grups, gruppo di default, nessun gruppo, senza gruppi, grupo padrão, "
    "grupo predefinido, sem grupo, nenhum grupo, standaard groep, geen groep, geen groepen, "
    "grupa domyślna, domyślna grupa, brak grupy, brak grup, Standardgrupp, ingen grupp, "
    "группа по умолчанию, нет групп, デフォルトグループ, グループなし, 默认小组, 没有小组, 无小组"
)
SEVERAL_GROUPS = plain_words(
    "member of more than one group, Mitglied in mehr als einer Gruppe, "
    "membre de plusieurs groupes, miembro de más de un grupo, appartieni a più gruppi, "
    "inscrito em mais do que um grupo, lid van meer dan één groep, член нескольких групп, "
    "2つ以上のグループのメンバ, 多个小组的成员"
)

CHOICES = ("team", "id", "name", "email", "alias", "skip")
LARGEST_LIKELY_TEAM = 6

Choices = Sequence[tuple[str, str]]  # one of CHOICES, and a heading

_MARKS = re.compile(
    r"\(\d+\)$|:.*\)$|\[total pts|\b(points|scores?|grades?|marks?|total|time|lateness)\b", re.I
)
_ID_HEADING = re.compile(r"(?i:(\b|_)id\b|matri[ck]|\blogin\b|\buser)|[a-z]I[Dd]\b")
_ID_VALUE = re.compile(r"#?[a-z]{0,4}\d{4,}[a-z]?", re.I)
_TEAM_WORD = re.compile(
    r"team|group|grup|groep|[eé]quip|squad|групп|команд|グループ|[组組班]", re.I
)


class SheetColumn(NamedTuple):
    at: int
    heading: str
    values: list[str]  # those that are not empty


def known_fields(header: Sequence[str]) -> set[str]:
    keys = set(map(plain, header))
    return {field for field, headings in HEADINGS.items() if not keys.isdisjoint(headings)}


def choose_columns(
    columns: Sequence[SheetColumn], choices: Choices
) -> dict[str, list[SheetColumn]]:
    """Find the column of each field. Only a name may have several, which are its parts."""
    taken = _chosen(columns, choices)
    used = {column.at for each in taken.values() for column in each}
    free = [column for column in columns if column.values and column.at not in used]
    found = {
        field: column
        for field, headings in HEADINGS.items()
        if ("name" if field in ("first", "last") else field) not in taken
        and (column := _best(free, headings))
    }
    if parts := _name_parts(*(found.pop(each, None) for each in ("first", "name", "last"))):
        taken["name"] = parts
    taken |= {field: [column] for field, column in found.items()}
    for column in _unknown(free, columns):
        for field, what, looks_so in (
            ("id", "students' IDs", _looks_like_ids),
            ("team", "teams", _looks_like_teams),
            ("email", "emails", _looks_like_emails),
            ("name", "students' names", _looks_like_names),
        ):
            if field not in taken and looks_so(column):
                raise UserError(
                    "unknown_heading",
                    f"the column {column.heading!r:.60} looks like {what}, but its "
                    "heading is not a known one",
                    f"choose it as the column for {field}, or choose to skip it",
                    operation="roster.column",
                )
    return {field: taken[field] for field in CHOICES if field in taken and field != "skip"}


def _chosen(columns: Sequence[SheetColumn], choices: Choices) -> dict[str, list[SheetColumn]]:
    taken: dict[str, list[SheetColumn]] = {}
    for field, heading in choices:
        if field not in CHOICES or not heading:
            raise UserError(
                "bad_column_choice",
                f"{field!r:.40} with the heading {heading!r:.60} does not choose a column",
                f"give one of {', '.join(CHOICES)}, and a heading",
                field="column",
            )
        named = [each for each in columns if each.heading == heading] or [
            each for each in columns if plain(each.heading) == plain(heading)
        ]
        if not named:
            headings = ", ".join(each.heading for each in columns)
            raise UserError(
                "no_such_column",
                f"the file has no column {heading!r}",
                f"it has {headings:.500}",
                field="column",
            )
        if field in taken and field not in ("name", "skip"):
            raise UserError(
                "bad_column_choice",
                f"two columns are chosen for {field}",
                "keep one",
                field="column",
            )
        taken.setdefault(field, []).extend(named if field == "skip" else [_only(named)])
    return taken


def _best(columns: Sequence[SheetColumn], headings: Sequence[str]) -> SheetColumn | None:
    keyed = [(plain(column.heading), column) for column in columns]
    for heading in headings:
        if named := [column for key, column in keyed if key == heading]:
            return _only(named)
    return None


def _only(named: Sequence[SheetColumn]) -> SheetColumn:
    if any(each.values != named[0].values for each in named):
        raise UserError(
            "repeated_column",
            f"the file has two columns {named[0].heading!r}",
            "rename or delete one",
        )
    return named[0]


def _name_parts(
    first: SheetColumn | None, name: SheetColumn | None, last: SheetColumn | None
) -> list[SheetColumn]:
    if first and last:
        return [last, first] if last.heading.startswith("姓") else [first, last]
    part = first or last
    if name and part and _holds(name, part):
        return [name]
    return [each for each in (first, name, last) if each]


def _holds(whole: SheetColumn, part: SheetColumn) -> bool:
    pairs = zip(whole.values, part.values, strict=False)
    return all(set(some.split()) < set(full.replace(",", " ").split()) for full, some in pairs)


def _unknown(free: Sequence[SheetColumn], columns: Sequence[SheetColumn]) -> list[SheetColumn]:
    """The columns with unknown headings, but not marks, which may be for a "Group project"."""
    known = {*UNRELATED, *(each for headings in HEADINGS.values() for each in headings)}
    known |= {  # Gradescope puts "X - Max Points" beside the marks for X
        plain(each.heading.removesuffix("Max Points"))
        for each in columns
        if each.heading.endswith("Max Points")
    }
    return [
        each
        for each in free
        if plain(each.heading) not in known and not _MARKS.search(each.heading)
    ]


def _looks_like_ids(column: SheetColumn) -> bool:
    values = column.values
    by_values = len(values) > 1 and all(map(_ID_VALUE.fullmatch, values))
    return len(set(values)) == len(values) and bool(by_values or _ID_HEADING.search(column.heading))


def _looks_like_emails(column: SheetColumn) -> bool:
    return all(re.fullmatch(r"[^@\s]+@[^@\s]+", value) for value in column.values)


def _looks_like_names(column: SheetColumn) -> bool:
    words = r"(first|last|sur|full|given|family|preferred|legal|display|student)name"
    return bool(re.search(words, plain(column.heading)))


def _looks_like_teams(column: SheetColumn) -> bool:
    if _TEAM_WORD.search(column.heading) or all(map(_TEAM_WORD.match, column.values)):
        return True
    sizes = Counter(column.values)
    are_words = all(any(map(str.isalpha, value)) for value in sizes)
    are_small = max(sizes.values()) <= LARGEST_LIKELY_TEAM
    return are_words and are_small and 3 <= len(sizes) <= len(column.values) / 2
