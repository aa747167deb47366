"""What the sdist and the wheel carry, and that the package installs and works outside a clone."""

import csv
import io
import subprocess
import sys
import tarfile
import venv
import zipfile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from tools.chapters import ROOT


def build(builder, source, folder):
    return next(builder(str(source)).build(directory=str(folder), versions=["standard"]))


def files(root, *patterns):
    paths = (path for pattern in patterns for path in root.glob(pattern))
    return {
        path.relative_to(root).as_posix()
        for path in paths
        if path.is_file() and not {"__pycache__", ".ipynb_checkpoints"} & set(path.parts)
    }


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    with tarfile.open(build(SdistBuilder, ROOT, folder)) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    return next((folder / "unpacked").iterdir())


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    return build(WheelBuilder, sdist, tmp_path_factory.mktemp("wheel"))


def test_the_sdist_can_build_the_book_and_holds_no_downloaded_data(sdist):
    needed = files(ROOT, "book/**/*", "tools/**/*", "tests/expected/*", "*.yml", "*.md")
    assert needed | {"Makefile", "constraints.txt"} <= files(sdist, "**/*")
    assert files(sdist, "data/cache/**/*", ".venv*/**/*", "_build/**/*", "local.mk") == set()


def test_the_wheel_holds_the_packages_and_our_results_and_nothing_else(wheel):
    results = files(ROOT / "data", "*.csv", "*.json", "published/**/*", "study/**/*")
    expected = files(ROOT / "src", "**/*") | {f"propercast/datasets/results/{r}" for r in results}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, propercast; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "pandas", "matplotlib", "numba", "scipy.special"} & set(loaded) == set()


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_has_no_torch_and_writes_a_report(source, request, tmp_path):
    def run(program, *arguments):
        command = [tmp_path / "env/bin" / program, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    venv.create(tmp_path / "env", with_pip=True)
    target = request.getfixturevalue("wheel") if source == "wheel" else f"git+{ROOT.as_uri()}"
    run("pip", "install", "--no-compile", target)  # unpinned, as a user's would be
    assert "torch" not in run("pip", "list")

    rows = [f"2024-01-{day:02},12,8,10,13" for day in range(1, 29)]
    (tmp_path / "forecasts.csv").write_text("\n".join(["time,observed,q0.25,q0.5,q0.75", *rows]))
    table = run("propercast", "score", "forecasts.csv", "--format", "csv", "--report", "out.html")
    # The pinball losses are 1, 1 and 0.25, and WIS is twice their mean.
    assert float(next(csv.DictReader(io.StringIO(table)))["wis"]) == pytest.approx(1.5)
    assert "<html" in (tmp_path / "out.html").read_text("utf-8")
