"""What a bot in a subfolder needs from around it: its package, and the files that it names."""

import re
from pathlib import PurePosixPath

from simplerace_server.launch.bundle.listing import Listing
from simplerace_server.launch.bundle.searching import HEAD_BYTES, MAX_FILES_READ

_RELATIVE_IMPORT = re.compile(rb"(?m)^from \.")
_IMPORT = re.compile(r"(?m)^[ \t]{0,80}(?:from|import) (\w+)(?:(?:\.| import \(?\s*)(\w+))?")
_LOOKS_UP = re.compile(r"""\.\.[/\\"']|\.parent|dirname|pardir""")
_PART_OF_A_PATH = re.compile(r"""["'/\\]([^"'/\\\n]{1,255})""")
_NOT_CODE = (".md", ".txt", ".csv", ".pdf", ".ipynb")


def package_of(script: PurePosixPath, listing: Listing) -> PurePosixPath | None:
    """The outermost folder of the package that this script must run in, if its imports need one."""
    head = listing[str(script)].read(HEAD_BYTES)
    modules = {PurePosixPath(name.removesuffix(".py")) for name in listing if name.endswith(".py")}
    modules |= {module.parent for module in modules}
    imports = _IMPORT.findall(head.decode(errors="replace"))
    for folder in script.parents[:-1]:
        for name, part in imports:
            is_beside = script.parent / name in modules
            if name == folder.name and part and folder / part in modules and not is_beside:
                return folder
    if not _RELATIVE_IMPORT.search(head):
        return None
    package = script.parent
    while package.parent.name and str(package.parent / "__init__.py") in listing:
        package = package.parent
    return package


def neighbours(folder: PurePosixPath, listing: Listing, *, is_package: bool) -> Listing:
    """The files outside a folder that its code names, or names the folders of."""
    own = {name for name in listing if PurePosixPath(name).is_relative_to(folder)}
    if len(own) == len(listing):
        return {}
    readable = sorted(
        (name for name in own if not name.lower().endswith(_NOT_CODE)),
        key=lambda name: (name.count("/"), name),
    )
    named: set[str] = set()
    looks_up = is_package  # which runs in the folder above it
    for name in readable[:MAX_FILES_READ]:
        head = listing[name].read(HEAD_BYTES)
        code = "" if b"\0" in head else head.decode(errors="replace")
        looks_up = looks_up or bool(_LOOKS_UP.search(code))
        for part in set(_PART_OF_A_PATH.findall(code)):
            named |= {part, part.partition(" ")[0]}
        for module, _ in _IMPORT.findall(code):
            named |= {module, f"{module}.py"}

    def is_named(path: PurePosixPath) -> bool:
        shared = next(above for above in folder.parents if path.is_relative_to(above))
        return path.relative_to(shared).parts[0] in named

    others = (name for name in listing if name not in own and looks_up)
    return {name: listing[name] for name in others if is_named(PurePosixPath(name))}
