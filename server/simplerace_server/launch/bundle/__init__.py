"""A bot as its author hands it over. `find_bot` reads a file, a folder, a zip or an upload."""

from simplerace_server.launch.bundle.finding import (
    CURL_HINT,
    RUN_WEIGHTS,
    CheckWeights,
    Found,
    find_bot,
    read_bot,
)
from simplerace_server.launch.bundle.listing import (
    MAX_FILES,
    Files,
    list_folder,
    list_zip,
    pack,
    read_zip,
    write_files,
)
from simplerace_server.launch.bundle.manifest import (
    MANIFEST,
    Manifest,
    parse_manifest,
    stored_manifest,
)

__all__ = [
    "CURL_HINT",
    "MANIFEST",
    "MAX_FILES",
    "RUN_WEIGHTS",
    "CheckWeights",
    "Files",
    "Found",
    "Manifest",
    "find_bot",
    "list_folder",
    "list_zip",
    "pack",
    "parse_manifest",
    "read_bot",
    "read_zip",
    "stored_manifest",
    "write_files",
]
