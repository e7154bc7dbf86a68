"""Lets pages that are written for a git host also work as a site.

The README becomes the front page. Any other file outside docs/ that a page links to is copied into
the site, so the site needs no repository address.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def path_in_site(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    if path == ROOT / "README.md":
        return "index.md"
    # Browsers show a .txt file, where they would download a .py file.
    ending = "" if path.suffix == ".md" else ".txt"
    return f"source/{path.relative_to(ROOT).as_posix()}{ending}"


def content_of(path):
    if path.is_dir():
        return "\n".join(sorted(each.name for each in path.iterdir())).encode()
    return path.read_bytes()


def on_files(files, config):
    def add(path):
        name = path_in_site(path)
        if path.exists() and name not in files.src_uris:
            file = File.generated(
                config, name, content=content_of(path), inclusion=InclusionLevel.NOT_IN_NAV
            )
            files.append(file)
            if path.suffix == ".md":
                rewrite_links(file, path)

    def rewrite_links(file, path):
        def rewrite(link):
            target = (path.parent / link[0]).resolve()
            add(target)
            return Path(os.path.relpath(path_in_site(target), Path(file.src_uri).parent)).as_posix()

        file.content_string = RELATIVE_LINK.sub(rewrite, path.read_text("utf-8"))

    for file in files.documentation_pages():
        rewrite_links(file, DOCS / file.src_uri)
    add(ROOT / "README.md")
    return files
