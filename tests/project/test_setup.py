"""What a fresh clone and an installed package rely on."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    lines = [x for x in (ROOT / "constraints.txt").read_text().splitlines() if x[0] != "#"]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)
    pins = {canonicalize_name(name): pin for name, pin in (line.split("==") for line in lines)}
    extras = PROJECT["project"]["optional-dependencies"].values()
    for texts in (PROJECT["project"]["dependencies"], *extras):
        for needed in map(Requirement, texts):
            if needed.name != "inner-speech":
                assert pins[canonicalize_name(needed.name)] in needed.specifier


def test_the_image_is_given_every_folder_that_the_wheel_is_built_from():
    wheel = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {path.split("/")[0] for path in (*wheel["packages"], *wheel["force-include"])}
    needed |= {PROJECT["project"]["readme"], *PROJECT["project"]["license-files"]}
    assert needed <= set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))


def test_the_image_has_a_pinned_base_and_does_not_run_as_root():
    dockerfile = (ROOT / "Dockerfile").read_text()
    assert all(re.search(r":\d+\.\d+\.\d+", base) for base in re.findall("FROM (.+)", dockerfile))
    assert int(re.search(r"^USER (\d+)", dockerfile.rpartition("FROM")[2], re.M)[1]) > 0


@pytest.mark.parametrize(
    ("fails_on", "advice"), [("version_info", "Python 3.11 to 3.14"), ("venv", "python3-venv")]
)
def test_make_says_what_is_wrong_with_an_unfit_python(tmp_path, fails_on, advice):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\ncase "$*" in *{fails_on}*) exit 1;; esac\n')
    python.chmod(0o755)
    done = subprocess.run(
        ["make", "demo", f"PYTHON={python}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode != 0
    assert advice in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_make_passes_over_a_python_that_is_too_new(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    for name, minor in (("python3", 15), ("python3.13", 13)):
        (tmp_path / name).write_text(
            f"#!{sys.executable}\n"
            "import os, sys\n"
            f"sys.version_info = (3, {minor}, 0)\n"
            "code = sys.argv[2].replace('ensurepip, venv', 'os')\n"
            f"exec(code) if sys.argv[1] == '-c' else os.makedirs('.venv/{name}')\n"
        )
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["make", ".venv/.made"], cwd=tmp_path, env=environment, check=True)
    assert sorted(os.listdir(tmp_path / ".venv")) == [".made", "python3.13"]
