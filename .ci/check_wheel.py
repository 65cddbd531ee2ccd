"""Build a wheel, install it in a new environment elsewhere, and run the main job there.

The new environment borrows its dependencies from this one, unless --clean is given.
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


with tempfile.TemporaryDirectory() as scratch:
    folder, is_clean = Path(scratch), "--clean" in sys.argv
    for name in ("neurosym", "rules"):
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder / "source")
    output(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "./source", cwd=folder)
    shutil.rmtree(folder / "source")
    venv.create(folder / "env", with_pip=True)
    [wheel], [packages], tools = folder.glob("*.whl"), folder.glob("env/lib/*/site-packages"), folder / "env" / "bin"
    options = ["--constraint", ROOT / "constraints.txt"] if is_clean else ["--no-deps"]
    output(tools / "pip", "install", "--quiet", *options, wheel, cwd=folder)
    if not is_clean:  # a plain path does not load the editable install that lies there
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in output(tools / "python", "-c", "import neurosym; print(neurosym.__file__)", cwd=folder)
    assert all((packages / "neurosym" / name).is_file() for name in ("py.typed", "data/downloads.sha256"))
    assert wheel.name.split("-")[1] in output(tools / "neurosym", "--version", cwd=folder)
    assert "none is wrong" in output(tools / "neurosym", "compare", "families", "--out", "run", cwd=folder)
    assert "<svg" in (folder / "run" / "report.html").read_text(encoding="utf-8")
    print(f"{wheel.name} works.")
