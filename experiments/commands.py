"""Time whole commands, and find the peak memory of each with its child processes."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import graphs
import psutil

from neurosym.latent.models import MODELS

WORDNET = "symmetric(_derivationally_related_form; _verb_group; _similar_to; _also_see). transitive(_hypernym).\n"

JOBS = {
    "help": "--help",
    "rules-list": "rules list",
    "families": "compare families",
    "transfer": "compare {data}/families --split family --train-fraction 0",
    "bound": "compare {data}/families --train-fraction 0.1 --logic-sees train+valid --model rescal",
    "deduce": "deduce {data}/WN18RR --rules wordnet.lp --out new.tsv",
    "deduce-anyburl": "deduce {data}/WN18RR --rules {data}/rules/anyburl-wn18rr.txt --out anyburl.tsv",
    "check": "rules check wordnet.lp {data}/WN18RR",
    "explain": "explain {data}/WN18RR 02084071 _hypernym 00015388 --rules wordnet.lp",
    "deduce-250k": "deduce taxonomy-250000 --rules taxonomy.lp --out quarter.tsv",
    "deduce-1m": "deduce taxonomy-1000000 --rules taxonomy.lp --out whole.tsv",
    "umls": "train {data}/UMLS --out umls",
    "kinships": "train {data}/Kinships --out kinships",
    "codex-s": "train {data}/CoDEx-S --out codex",
    "wn18rr-quick": "train {data}/WN18RR --time-budget 75 --out quick",
    "wn18rr": "compare {data}/WN18RR --rules wordnet.lp",
    "fb15k-237": "train {data}/FB15k-237 --out fb",
    "almp": "train {data}/WN18RR --model almp --out almp",
    "almp-evaluation": "compare {data}/WN18RR --model ./almp --rules wordnet.lp",
    "detect": "rules detect {data}/FB15k-237",
    "fb-three": "compare {data}/FB15k-237 --model complex --model distmult --model atte --time-budget 10 --out three",
    "report": "report three",
    "hubs": "train hubs-1079040 --time-budget 80 --out hubs",
}
JOBS |= {f"umls-{model}": f"train {{data}}/UMLS --model {model} --out umls-{model}" for model in MODELS}


def prepare(folder: Path, arguments: list[str]) -> None:
    (folder / "wordnet.lp").write_text(WORDNET)
    (folder / "taxonomy.lp").write_text("transitive(r0). symmetric(r1; r2; r3; r4).\n")
    for argument in arguments:
        kind, _, size = argument.partition("-")
        if kind == "taxonomy" and size:
            graphs.write_split(graphs.taxonomy(int(size)), folder / argument, 10)
        elif kind == "hubs" and size:  # at 1,079,040 facts, the size of YAGO3-10
            graphs.write_split(graphs.hubs(123_182, 37, int(size) + 10_000), folder / argument, 5000)


def measure(folder: Path, arguments: list[str]) -> tuple[float, float, list[str]]:
    """Seconds, peak megabytes, and the lines printed."""
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, "-m", "neurosym", *arguments], cwd=folder, stdout=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments)
        output.seek(0)
        return time.perf_counter() - start, peak / 2**20, output.read().splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds families, WN18RR, UMLS and the other public data")
    parser.add_argument("jobs", nargs="*", help=f"by default all of: {', '.join(JOBS)}")
    parser.add_argument("--keep", type=Path, help="a folder to keep the outputs in")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for job in options.jobs or JOBS:
            arguments = [word.format(data=options.data.resolve()) for word in JOBS[job].split()]
            prepare(folder, arguments)
            seconds, megabytes, lines = measure(folder, arguments)
            print(f"{job}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)
            for line in lines:
                if (
                    line.startswith(("overall", "Wrote", "Test:", "Logic"))
                    or "valid mrr" in line
                    or " reaches " in line
                ):
                    print(f"    {line}", flush=True)


if __name__ == "__main__":
    main()
