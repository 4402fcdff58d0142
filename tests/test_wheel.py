import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = {"src/judgeflow": "judgeflow", **{name: f"judgeflow/{name}" for name in ("cli", "flows", "tasks", "configs")}}


def test_the_wheel_holds_every_module_and_data_file():
    """Built from a copy, so that no leftover of an earlier build can stand in for a missing entry."""
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, name)
    expected = {
        f"{package}/{file.relative_to(folder)}"
        for folder, package in FOLDERS.items()
        for file in Path(folder).rglob("*")
        if file.is_file()
    }
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], check=True, capture_output=True)
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("judgeflow/")} == expected
