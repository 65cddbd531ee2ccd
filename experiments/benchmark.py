"""Time every command and every model, with the peak memory of each and its child processes.

public    the published figures, on the public data
commands  each command, through the CLI and through Python, on three generated shapes at two sizes
models    each model on UMLS, and briefly on a generated graph at two sizes
peers     beside PyTorch-BigGraph, PyKEEN and bare clingo
"""

import argparse
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import graphs
import jobs
import psutil

HERE = Path(__file__).resolve().parent
RESULT = re.compile(r"Wrote|Test:|overall|.* (reaches|goes from|PyKEEN|clingo) ")
PEERS = {
    "grid": "grid_vs_pykeen.py {data}/families",
    "ranking": "ranking_vs_pykeen.py {data}/WN18RR --peer-seconds 150",
    "models": "models_vs_pykeen.py {data}/WN18RR",
    "biggraph-wn": "training_vs_biggraph.py {data}/WN18RR",
    "biggraph-fb": "training_vs_biggraph.py {data}/FB15k-237 --epochs 2 --rates 0.3",
    "clingo": "deduce_vs_clingo.py",
}


def every_job(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Each name with the arguments for Python. @NAME stands for a generated graph."""
    for group, commands in (("public", jobs.PUBLIC), ("models", jobs.MODELS)):
        yield from ((f"{group}/{name}", ["-m", "neurosym", *command.split()]) for name, command in commands.items())
    for graph in (f"{shape}-{size}" for shape in jobs.SHAPES for size in jobs.SIZES):
        for way in ("cli", "python"):

            def filled(text: str, graph: str = graph, way: str = way) -> str:
                return re.sub(r"\bG\b", f"@{graph}", text).replace("OUT", f"{graph}-{way}")

            (folder / filled("OUT.toml")).write_text(filled(jobs.SWEEP))
            for name, job in jobs.COMMANDS.items():
                call = ["-c", f"import neurosym; from neurosym import Training; neurosym.{filled(job.call)}"]
                command = ["-m", "neurosym", *filled(job.command).split()]
                yield f"commands/{graph}/{way}/{name}", command if way == "cli" else call
    for name, command in PEERS.items():
        script, *arguments = command.split()
        yield f"peers/{name}", [str(HERE / script), *arguments]


def measure(folder: Path, arguments: list[str]) -> tuple[float, float, list[str]]:
    """Seconds, peak megabytes, and the lines printed."""
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, *arguments], cwd=folder, stdout=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments)
        output.seek(0)
        return time.perf_counter() - start, peak / 2**20, output.read().splitlines()


def _processor_seconds() -> float:
    """Of the commands that have ended."""
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder that holds families, WN18RR, UMLS and the other public data")
    parser.add_argument("jobs", nargs="*", help="groups, jobs such as public/umls, or patterns; by default all")
    parser.add_argument("--list", action="store_true", help="only name the jobs")
    parser.add_argument("--keep", type=Path, help="a folder to keep the outputs in")
    parser.add_argument("--csv", type=Path, help="a file to add job, seconds and megabytes to")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for name, text in jobs.RULE_FILES.items():
            (folder / name).write_text(text)
        for name, words in every_job(folder):
            if not any(fnmatch(name, wanted) or fnmatch(name, f"{wanted}/*") for wanted in options.jobs or ["*"]):
                continue
            arguments = [word.replace("{data}", str(options.data.resolve())) for word in words]
            if options.list:
                print(name, *arguments)
                continue
            for graph in re.findall(r"@(\w+-\d+)", " ".join([name.replace("commands/", "@"), *words])):
                graphs.prepare(graph, folder / f"@{graph}")
            before = _processor_seconds()
            seconds, megabytes, lines = measure(folder, arguments)
            figures = f"{seconds:.2f} s, {_processor_seconds() - before:.2f} s of processor time, {megabytes:.0f} MB"
            results = (f"    {line}" for line in lines if RESULT.match(line) or name.startswith("peers/"))
            print(f"{name}: {figures}", *results, sep="\n", flush=True)
            if options.csv:
                with options.csv.open("a") as table:
                    print(f"{name},{seconds:.2f},{megabytes:.0f}", file=table)


if __name__ == "__main__":
    main()
