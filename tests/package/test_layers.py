"""Holds the layers of docs/architecture.md apart."""

import re
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
FILES = {
    path.relative_to(SOURCE).as_posix(): path.read_text()
    for folder in ("include", "kernels", "host", "python")
    for path in (SOURCE / folder).rglob("*")
    if path.suffix in (".hpp", ".cpp", ".cuh", ".cu")
}
LAYERS = ("kernels", "algorithms", "files", "faces")
FILE_AREAS = ("io", "tabular", "report", "search", "objective")
COMMON_AREAS = ("core", "distributed")
# Each is (user, what it is built on).
BUILT_ON = {
    ("markov", "graph"),
    ("decisions", "calibration"),
    ("calibration", "uncertainty"),
    ("networks", "sampling"),
    ("networks", "uncertainty"),
    ("rules", "expressions"),
}
LIBRARY_LAYERS = {
    "files": ("fmt/", "minizip/", "nlohmann/", "sqlite3.h", "utf8proc.h", "xxhash.h", "zlib.h", "zstd.h", "iconv.h"),
    "faces": ("CLI/", "nanobind/"),
}


def area_of(path):
    return path.split("/")[1]


def is_public(path):
    return path.startswith("include/")


def layer_of(path):
    if path.startswith(("host/cli/", "python/")):
        return "faces"
    if path.startswith("include/incerta/io") or (path.startswith("host/") and area_of(path) in FILE_AREAS):
        return "files"
    return "kernels" if path.startswith("kernels/") else "algorithms"


def includes():
    """Each (file, header of ours that it includes)."""
    pairs = [
        (path, name if name in FILES else f"include/{name}")
        for path, text in FILES.items()
        for name in re.findall(r'^#include ["<]((?:incerta|host|kernels)/[^">]+)', text, re.M)
    ]
    assert len(pairs) > 1000
    assert {header for _, header in pairs} <= set(FILES)
    return pairs


def test_a_layer_includes_only_those_below_it():
    for path, header in includes():
        # The core's public headers also hold the types that kernels work on.
        if not (is_public(header) and layer_of(header) == "algorithms"):
            assert LAYERS.index(layer_of(header)) <= LAYERS.index(layer_of(path)), (path, header)


def test_public_headers_and_the_command_use_only_the_public_api():
    for path, header in includes():
        if is_public(path) or layer_of(path) == "faces":
            assert is_public(header) or layer_of(header) == layer_of(path) == "faces", (path, header)


def test_an_area_uses_another_through_its_public_header():
    crossings = {
        (area_of(path), area_of(header))
        for path, header in includes()
        if not is_public(header) and area_of(header) not in (*COMMON_AREAS, area_of(path))
    }
    assert {pair for pair in crossings if not set(pair) <= set(FILE_AREAS)} == BUILT_ON


def test_a_layer_has_only_its_own_dependencies():
    for path, text in FILES.items():
        for name in re.findall(r"^#include <(.*)>", text, re.M):
            for layer, libraries in LIBRARY_LAYERS.items():
                if name.startswith(libraries):
                    assert not is_public(path) and LAYERS.index(layer_of(path)) >= LAYERS.index(layer), (path, name)


def test_only_the_command_knows_flags_or_prints():
    for path, text in FILES.items():
        if layer_of(path) != "faces":
            code = re.sub(r"//.*", "", text)
            assert not re.findall(r'"[^"\n]*(?<![\w-])--[a-z][^"\n]*"', code), path
            assert not re.findall(r"\b(?:printf|puts|fmt::print|std::cout|std::cerr|std::exit)\b", code), path


def test_a_folder_can_be_read_at_a_glance():
    sizes = Counter(Path(path).parent for path in FILES if not is_public(path))
    assert {folder: size for folder, size in sizes.items() if size > 25} == {}


def test_no_two_random_streams_share_a_tag():
    tags, tag = [], -1
    for stated in re.findall(r"^  \w+_stream(?: = (\w+))?,", FILES["kernels/core/random_streams.hpp"], re.M):
        tag = int(stated, 0) if stated else tag + 1
        tags.append(tag)
    assert len(tags) > 25 and len(set(tags)) == len(tags)
    mutation = tags[4]
    assert [tag for tag in tags if tag % 256 == mutation] == [mutation]
