"""Uses the library as another project would. INCERTA_BUILD names a finished build."""

import csv
import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["INCERTA_BUILD"])
HEADERS = sorted((SOURCE / "include" / "incerta").rglob("*.hpp"))


def run(*words, status=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def build_and_run_consumer(folder, *definitions):
    run("cmake", "-GNinja", "-S", SOURCE / "tests/package/consumer", "-B", folder, *definitions)
    run("cmake", "--build", folder, "--parallel", os.cpu_count())
    assert run(folder / "consumer") == "variance 4, rank 0.400, best 961\nerrors can be caught\n"
    assert not re.search("libcuda|libcublas|libcurand|libfmt|libz", run("ldd", folder / "consumer"))


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: str(header.relative_to(SOURCE / "include")))
def test_a_public_header_compiles_alone_and_stays_light(header):
    flags = ["-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wconversion", "-Wpedantic", "-Werror"]
    if header.name == "mpi.hpp":
        if not shutil.which("mpicxx"):
            pytest.skip("there is no MPI")
        flags += ["-DOMPI_SKIP_MPICXX", *(f"-isystem{path}" for path in run("mpicxx", "--showme:incdirs").split())]
    source = f"#include <{header.relative_to(SOURCE / 'include')}>\n"
    included = run("g++", *flags, "-I", SOURCE / "include", "-MD", "-MF", "-", "-xc++", "-", input=source)
    assert "/incerta/" in included
    assert not re.search(r"/(cuda_runtime\.h|thrust/|hwy/|omp\.h|regex|iostream|filesystem|random\s)", included)


def test_no_two_headers_define_one_type():
    """The linker would silently give one of them the other's templates."""
    headers = [path for folder in ("include", "kernels", "host") for path in (SOURCE / folder).rglob("*.hpp")]
    texts = [path.read_text() for path in headers if not path.stem.endswith("-inl")]
    names = [
        (re.search(r"^namespace (.*) {", text, re.M)[1], name)
        for text in texts
        for name in re.findall(r"^(?:struct|class) (?:INCERTA_API )?(\w+) (?::.*)?{", text, re.M)
    ]
    assert len(names) > 100
    assert {name for name in names if names.count(name) > 1} == set()


def test_find_package_on_an_installed_and_moved_copy(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert "vectors" in run(prefix / "bin/incerta", "info")
    build_and_run_consumer(tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")

    data, model = SOURCE / "examples/gap.csv", tmp_path / "gap.model"
    run(prefix / "bin/incerta", "fit", data, "--target", "response", "--hidden", 0, "-o", model)
    rows = csv.DictReader(run(prefix / "bin/incerta", "predict", model, data, "-o", "-").splitlines())
    means = [float(row["mean"]) for row in rows]
    assert len(means) > 50
    assert [float(mean) for mean in run(tmp_path / "build/predict", model, data).split()] == means

    (tmp_path / "links.txt.gz").write_bytes(gzip.compress(b"5 18446744073709551615\n"))
    assert run(tmp_path / "build/rank", tmp_path / "links.txt.gz") == f"18446744073709551615 {1.85 / 2.85:.4f}\n"


def test_the_tutorials_program_builds_and_prints_what_the_page_says(tmp_path):
    page = (SOURCE / "docs/tutorial.md").read_text()
    for language, name in (("c\\+\\+", "main.cpp"), ("cmake", "CMakeLists.txt")):
        (tmp_path / name).write_text(re.search(f"^```{language}\n(.*?)^```", page, re.M | re.S)[1])
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    run("cmake", "--build", tmp_path / "build")
    (tmp_path / "examples").symlink_to(SOURCE / "examples")
    run(tmp_path / "prefix/bin/incerta", *re.search(r"\$ incerta (fit .*)", page)[1].split(), cwd=tmp_path)

    def rows_of(text):
        return [[float(cell) for cell in row] for row in re.findall(r"(\S+), noise (\S+), ignorance ([\d.]+)", text)]

    got, shown = rows_of(run(tmp_path / "build/app", cwd=tmp_path)), rows_of(page)
    assert len(got) == len(shown) == 4
    # The chains take another path on another kind of processor.
    assert got[0] == pytest.approx(shown[0], abs=0.1)
    assert [noise > ignorance for _, noise, ignorance in got] == [noise > ignorance for _, noise, ignorance in shown]


def test_an_optional_component_may_be_absent(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    for kind, status in (("OPTIONAL_COMPONENTS", 0), ("COMPONENTS", 1)):
        (tmp_path / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.22)\nproject(user CXX)\nfind_package(incerta REQUIRED {kind} mpi)\n"
        )
        options = f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"
        run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *options, status=status)


def test_the_packages_run_the_main_job_outside_the_checkout(tmp_path):
    as_built = f"CPACK_CUDA_ARCHITECTURES={packed_architectures()[0]}"
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-D", as_built, "-B", tmp_path, cwd=tmp_path)
    (deb,), (tarball,) = tmp_path.glob("*.deb"), tmp_path.glob("*.tar.gz")
    assert "libhwy1" in run("dpkg-deb", "--field", deb, "Depends")
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    run("tar", "-xf", tarball, "-C", tmp_path)
    for prefix in (tmp_path / "root/usr", tmp_path / tarball.name.removesuffix(".tar.gz")):
        examples = prefix / "share/doc/incerta/examples"
        assert "0.333333" in run(prefix / "bin/incerta", "pagerank", "-", input="1 2\n2 3\n3 1\n", cwd=tmp_path)
        run(
            prefix / "bin/incerta",
            "fit",
            examples / "gap.csv",
            "--target",
            "response",
            "--hidden",
            0,
            "-o",
            tmp_path / "model",
        )
        assert "epistemic" in run(prefix / "bin/incerta", "predict", tmp_path / "model", examples / "gap.csv")


def test_fetch_content_builds_a_shared_library_that_exports_only_the_api(tmp_path):
    repository = tmp_path / "repository"
    for folder in ("cmake", "host", "include", "kernels"):
        shutil.copytree(SOURCE / folder, repository / folder)
    for file in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(SOURCE / file, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=Snapshot")

    options = [f"-DINCERTA_REPOSITORY={repository.as_uri()}", "-DINCERTA_CUDA=OFF", "-DBUILD_SHARED_LIBS=ON"]
    quickly = ["-DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC"]
    build_and_run_consumer(tmp_path / "build", *options, *quickly)
    library = tmp_path / "build/_deps/incerta-build/libincerta.so"
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library).splitlines()
    public = set(re.findall(r"\w+", "".join(header.read_text() for header in HEADERS)))
    assert len(symbols) > 40
    for symbol in symbols:
        name = re.match(r"(?:(?:typeinfo|typeinfo name|vtable) for )?incerta::(\w+)", symbol)
        assert name and name[1] in public and "::State::" not in symbol, symbol


def packed_architectures():
    """Those that the build has, and those that cpack gives a package. None without CUDA."""
    settings = dict(re.findall(r'^set\((\w+) "(.*)"\)$', (BUILD / "CPackConfig.cmake").read_text(), re.M))
    return settings.get("CPACK_INCERTA_BUILT_ARCHITECTURES"), settings.get("CPACK_CUDA_ARCHITECTURES")


def test_cpack_packs_a_build_for_every_common_architecture(tmp_path):
    """That build takes minutes, so this only sees that it is asked for and then taken."""
    built, packed = packed_architectures()
    if built == packed:
        pytest.skip("there is no CUDA, or the build has them all")
    (tmp_path / "dry-run.cmake").write_text(f"""include({BUILD}/CPackConfig.cmake)
        set(CMAKE_COMMAND echo)
        include(${{CPACK_PROJECT_CONFIG_FILE}})
        message(STATUS "${{CPACK_INSTALL_CMAKE_PROJECTS}}")""")
    configure, build, taken = run("cmake", "-P", tmp_path / "dry-run.cmake").splitlines()
    assert "-DCMAKE_CUDA_ARCHITECTURES=75-real;80-real;86-real;89-real;90" in configure
    assert build.startswith(f"--build {BUILD}/all-architectures ")
    assert taken == f"-- {BUILD}/all-architectures;incerta;ALL;/"
