"""The build's rule on includes, tried on a small project of three layers, and the map of the code."""

import re
import subprocess

import pytest

from harness.system import ROOT

FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.22)
        project(layers LANGUAGES CXX)
        include(cmake/library.cmake)
        tbhub_library(common/base)
        tbhub_library(master/low)
        tbhub_library(master/middle USES master/low)
        tbhub_library(master/top USES master/middle)
    """,
    "common/base/base.cpp": "",
    "master/low/low.cpp": "",
    "master/low/low.hpp": "",
    "master/middle/middle.cpp": "",
    "master/middle/middle.hpp": '#include "master/low/low.hpp"\n',
    "master/top/top.cpp": '#include "master/middle/middle.hpp"\n',
}


def build(project):
    result = subprocess.run(["ninja", "-C", project / "build"], capture_output=True, text=True)
    return result.returncode, " ".join(result.stdout.split())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    (folder / "cmake").symlink_to(ROOT / "cmake")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    subprocess.run(
        ["cmake", "-GNinja", "-S", folder, "-B", folder / "build"], check=True, capture_output=True
    )
    return folder


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("master/top/top.cpp", '#include "master/low/low.hpp"', "the USES of master/top do not name"),
        ("master/top/top.cpp", "# include <master/low/low.hpp>", "the USES of master/top do not name"),
        (
            "master/top/top.cpp",
            '#include "master/middle/../low/low.hpp"',
            "the USES of master/top do not name",
        ),
        ("master/low/low.hpp", '#include "master/middle/middle.hpp"', "the USES of master/low do not name"),
        ("master/top/top.cpp", "", "master/top includes nothing from master/middle"),
    ],
)
def test_an_edit_that_breaks_the_layers_stops_every_build(project, file, text, complaint):
    assert build(project)[0] == 0
    (project / file).write_text(text + "\n")
    try:
        for code, output in (build(project), build(project)):
            assert code != 0 and complaint in output
    finally:
        (project / file).write_text(FILES[file])


@pytest.mark.parametrize("page", ["architecture.md", "development.md"])
def test_the_paths_that_guide_a_reader_through_the_code_exist(page):
    paths = re.findall(r"`((?:agent|cli|common|master)/[\w/.]+)`", (ROOT / "docs" / page).read_text())
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
