"""A bot as its author hands it over. `find_bot` reads a file, a folder, a zip or an upload."""

from simplerace_server.launch.bundle.finding import (
    CURL_HINT,
    RUN_WEIGHTS,
    CheckWeights,
    Found,
    find_bot,
    read_bot,
    without_environments,
)
from simplerace_server.launch.bundle.listing import (
    MAX_FILES,
    Files,
    Listing,
    list_folder,
    list_zip,
    pack,
    read_zip,
    text_of,
    write_files,
)
from simplerace_server.launch.bundle.manifest import (
    MANIFEST,
    Manifest,
    parse_manifest,
    stored_manifest,
)
from simplerace_server.launch.bundle.searching import listed

__all__ = [
    "CURL_HINT",
    "MANIFEST",
    "MAX_FILES",
    "RUN_WEIGHTS",
    "CheckWeights",
    "Files",
    "Found",
    "Listing",
    "Manifest",
    "find_bot",
    "list_folder",
    "list_zip",
    "listed",
    "pack",
    "parse_manifest",
    "read_bot",
    "read_zip",
    "stored_manifest",
    "text_of",
    "without_environments",
    "write_files",
]
