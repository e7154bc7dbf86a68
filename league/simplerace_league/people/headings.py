"""What course systems and teachers call the columns of a class list."""

import unicodedata


def plain(text: str) -> str:
    """Keep only the letters and digits, in lower case and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _each(headings: str) -> list[str]:
    return [plain(heading) for heading in headings.split(",")]


ID_NUMBERS = _each(
    "student id, student number, student no, SIS User ID, ID number, OrgDefinedId, "
    "matriculation number, user id, id, SID, identifier, roster identifier, Matrikelnummer, "
    "Matrikelnr, ID-Nummer, numéro d'identification, numéro d'étudiant, numéro étudiant, "
    "número de ID, número de identificación, matrícula, codice identificativo, matricola, "
    "número de identificação, número de identificação (ID), studentnummer, numer ID, "
    "numer indeksu, numer albumu, индивидуальный номер, идентификационный номер, "
    "IDナンバー, ID番号, 学籍番号, 学号, 學號, ID号, 编号"
)
USERNAMES = _each(
    "username, login id, SIS Login ID, canvas user id, NetID, Anmeldename, Benutzername, "
    "nom d'utilisateur, nombre de usuario, nome utente, identificação de usuário, "
    "nome de usuário, nome de utilizador, gebruikersnaam, nazwa użytkownika, логин, "
    "ユーザ名, 用户名"
)

# Of several headings for one field, the earliest here wins.
HEADINGS = {
    "team": _each(
        "team, team name, teams, group, group name, groups, group code, team id, group id, "
        "team number, team no, group number, group no, project team, project group, "
        "project groups, Gruppe, Gruppen, Gruppenname, équipe, groupe, groupes, equipo, equipe, "
        "grupo, grupos, squadra, gruppo, gruppi, groep, groepen, zespół, grupa, grupy, команда, "
        "группа, группы, チーム, グループ, 小组, 小組, 群組, 分組"
    ),
    "alias": _each("alias, team alias, public name"),
    "id": [*ID_NUMBERS, *USERNAMES, plain("github username")],
    # Beside a column of first or of last names, several of these mean the other part.
    "name": _each(
        "name, student name, full name, student, vollständiger Name, nom complet, nom, "
        "nombre completo, nombre, nome completo, nome, volledige naam, naam, imię i nazwisko, "
        "ФИО, имя, 氏名, 名前, 姓名"
    ),
    "first": _each(
        "first name, given name, first, forename, Vorname, prénom, primeiro nome, nome próprio, "
        "voornaam, imię, 名, 名字"
    ),
    "last": _each(
        "last name, surname, family name, last, Nachname, Familienname, nom de famille, "
        "apellidos, apellido, cognome, sobrenome, apelido, último nome, achternaam, nazwisko, "
        "фамилия, 姓, 姓氏"
    ),
    "email": _each(
        "email, email address, mail, E-Mail-Adresse, adresse de courriel, adresse e-mail, "
        "courriel, dirección de correo, correo electrónico, correo, indirizzo email, "
        "endereço de e-mail, e-mailadres, adres e-mail, адрес электронной почты, "
        "メールアドレス, 电子邮件地址, 电子邮件, 邮箱, 電子郵件信箱"
    ),
}

# These hold neither IDs nor teams, whatever their values look like.
UNRELATED = _each(
    "section, sections, section name, role, roles, status, availability, last access, "
    "child course id, root account, integration id, github id, submission id, grouping, phone, "
    "phone number, year, major, program, programme, level, city, country, notes, "
    "institution, institución, istituzione, instituição, instituut, instelling, instytucja, "
    "учреждение (организация), 所属組織, 机构, department, Abteilung, département, departamento, "
    "dipartimento, afdeling, wydział, отдел, 部署, 系别, 部门"
)
