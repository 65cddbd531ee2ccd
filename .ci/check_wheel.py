"""Build a wheel, install it in a new environment elsewhere, and run the main job there.

The new environment borrows its dependencies from this one, unless --clean installs those of constraints.txt, or
--lowest the lowest that pyproject.toml admits.
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def output(*command: object, cwd: Path) -> str:
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(wheel: Path, tools: Path, packages: Path) -> None:
    options = ["--constraint", ROOT / "constraints.txt"] if "--clean" in sys.argv else ["--no-deps"]
    output(tools / "pip", "install", "--quiet", *options, wheel, cwd=wheel.parent)
    if "--lowest" in sys.argv:
        uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-cache", "--python", tools / "python"]
        wanted = ["--requirements", ROOT / "pyproject.toml", "--extra", "cluster", "--extra", "rdf"]
        output(*uv, "--resolution", "lowest-direct", *wanted, cwd=wheel.parent)
    elif "--clean" not in sys.argv:  # a plain path does not load the editable install that lies there
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    for name in ("neurosym", "rules"):
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder / "source")
    output(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "./source", cwd=folder)
    shutil.rmtree(folder / "source")
    venv.create(folder / "env", with_pip=True)
    [wheel], [packages], tools = folder.glob("*.whl"), folder.glob("env/lib/*/site-packages"), folder / "env" / "bin"
    install(wheel, tools, packages)
    assert str(packages) in output(tools / "python", "-c", "import neurosym; print(neurosym.__file__)", cwd=folder)
    assert all((packages / "neurosym" / name).is_file() for name in ("py.typed", "data/downloads.sha256"))
    assert wheel.name.split("-")[1] in output(tools / "neurosym", "--version", cwd=folder)
    assert "compare" in output(tools / "neurosym", "--help", cwd=folder)
    assert ":-" in output(tools / "neurosym", "rules", "mine", "families", "--max-length", 2, cwd=folder)
    assert "none is wrong" in output(tools / "neurosym", "compare", "families", "--out", "run", cwd=folder)
    assert "<svg" in (folder / "run" / "report.html").read_text(encoding="utf-8")
    print(f"{wheel.name} works.")
