import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import yaml

from whoknows import cli
from whoknows.tasks.code import DISTRIBUTIONS

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_the_job_outside_the_checkout(source, own_workspace, tmp_path):
    """It reruns only a few stages, since numba would compile all the others afresh."""
    (copy := tmp_path / "copy").mkdir()
    for folder in ("whoknows", "flows", "tasks", "storage"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=ignore)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=copy, check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(copy.glob("dist/*.whl"))).extractall(site)
    assert [path.name for path in site.iterdir() if "dist-info" not in path.name] == ["whoknows"]
    for file in ROOT.glob("whoknows/*/*/*.[hcsj][tsv]*"):  # templates and styles
        assert (site / file.relative_to(ROOT)).exists() or "__pycache__" in file.parts

    script = (
        "import sys; from whoknows import cli; cli.main(sys.argv[1:]); "
        "cli.main(['ask', 'sourdough']); print(sys.modules['whoknows.flows.run'].__file__)"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    options = "--set lda.topics=16 --force parse --force tokenise --force catalogue"
    command = [sys.executable, "-c", script, "run", source, *options.split()]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "chance of answering" in ran.stdout, ran.stderr
    assert ran.stdout.splitlines()[-1].startswith(str(site))


def test_every_library_that_the_source_imports_is_installed_with_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = project["dependencies"] + extras["embeddings"] + extras["dask"]
    theirs = {"llvmlite", "starlette"}  # parts of numba and of FastAPI
    names = {re.split("[<>]", line)[0] for line in declared} | theirs
    folders = "whoknows", "flows", "tasks", "storage"
    code = "\n".join(path.read_text() for one in folders for path in (ROOT / one).rglob("*.py"))
    imported = set(
        re.findall(r"(?m)^ *(?:from|import) (\w+)(?:[\w.]* (?:import|as) |[\w.]*$)", code)
    )
    libraries = imported - {*sys.stdlib_module_names, "whoknows"}
    assert {"polars", "bm25s"} < libraries
    assert {DISTRIBUTIONS.get(one, one).replace("_", "-") for one in libraries} <= names


def test_compose_publishes_on_loopback_only_and_runs_real_commands():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert all("healthcheck" in service for service in services.values())
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert len(ports) == 2 and all(port.startswith("127.0.0.1:") for port in ports)
    _, name, *arguments = services["web"]["command"]
    assert cli.whoknows.get_command(None, name).make_context(name, arguments).params["port"] == 8000
