"""The wheel, which INCERTA_WHEEL names, and the manual's examples."""

import inspect
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import incerta
import pytest

SOURCE = Path(__file__).resolve().parents[2]


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_works_alone_in_a_fresh_environment(tmp_path):
    wheel = os.environ.get("INCERTA_WHEEL") or pytest.skip("no wheel was named")
    assert {"incerta/py.typed", "incerta/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    environment = tmp_path / "with a space"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    install = ["install", "--quiet", "--no-compile", "--no-deps", wheel, "numpy"]
    subprocess.run([sys.executable, "-m", "pip", "--python", environment / "bin/python", *install], check=True)
    program = "import incerta; print(incerta.pagerank([(0, 1), (1, 0)]).scores)"
    assert run(environment / "bin/python", "-c", program) == "[0.5 0.5]\n"
    assert incerta.__version__ in run(environment / "bin/incerta", "info")
    assert incerta.__version__ in run(environment / "bin/python", "-m", "incerta", "info")

    (package,) = environment.glob("lib/*/site-packages/incerta")
    needed = re.findall(r"(\S+) => (.*?)(?: \(|$)", run("ldd", package / "lib/incerta", *package.glob("*.so")), re.M)
    outside = {name.split(".")[0] for name, path in needed if not path.startswith(str(package))}
    assert "libc" in outside and outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"}


def test_importing_loads_no_framework(python):
    assert (
        python("import incerta, sys; print({'torch', 'jax', 'sklearn', 'scipy', 'pandas'} & set(sys.modules))")
        == "set()\n"
    )


def test_every_public_name_has_a_docstring_and_is_in_the_manual():
    page = (SOURCE / "docs/python.md").read_text()
    for name in incerta.__all__:
        value = getattr(incerta, name)
        assert value.__doc__ and not value.__doc__.startswith(f"{name}("), name
        assert inspect.isclass(value) or re.search(rf"\b{name}\b", page), name


@pytest.mark.filterwarnings("error::incerta.ConvergenceWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, examples, tmp_path):
    (tmp_path / "examples").symlink_to(examples)
    text = (SOURCE / page).read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.M | re.S))
    assert blocks
    names = {}
    for block in blocks:
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)
