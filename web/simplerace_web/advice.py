"""The league's messages advise commands. A page advises the page that does the same."""

import re

FOR_PAGES = {
    "in league.toml, or add the bot with `league add --benchmark`": (
        "in the settings, or add a benchmark on the page Teams"
    ),
    "use `league rejudge --milestone`": "play its runs again on the page Results",
    "`league override` does": "You can override them on its page",
    "add them with `simplerace league roster`": "import them on the page Class list",
    "with `simplerace league roster`": "on the page Class list",
    "`simplerace league add` hands in a bot": "you can hand in a bot on a team's page",
    "`simplerace league doctor` or the staff page Downloads": "the page Downloads",
    "`simplerace league doctor` checks": "the page Downloads checks",
    ", or run `simplerace league finals` first": "",
    "run `simplerace league finals` first": "close it, and wait until the queue is empty",
    "the server or `league run` plays it": "the server plays it",
    "`league teams` lists": "the page Teams lists",
    "`league marks` lists": "the page Marks lists",
    "`league gradebook` lists": "the page Teams lists",
    "or add --new-team": "or add the team first",
    "`league rejudge` tries it again": "play the team's runs again to give it another try",
    "join the two teams with `league merge`": "merge the two teams",
    "use `league disqualify`": "disqualify it instead",
    ", unless you add --team-code": ", unless you choose to erase that too",
    "name its columns with --column": 'type its headings under "Choose the columns"',
    "with --column id=HEADING, or leave the new one out with --column skip=HEADING": (
        'under "Choose the columns", or leave the new one out there'
    ),
}


def for_pages(message: str) -> str:
    for command, page in FOR_PAGES.items():
        message = message.replace(command, page)
    return re.sub(
        "add --column .*",
        'type that heading under "Choose the columns", to use it or leave it out',
        message,
    )
