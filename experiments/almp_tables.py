"""Tables 3, 4 and 5 of the ALMP paper, with the paper's figures in brackets beside ours.

Each data set, model and seed is one trial, which tries the grid of the configuration and keeps the best on validation.
Finished trials are kept in --out, so a second call does only what is missing.
"""

import argparse
import itertools
import json
import tomllib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import neurosym
from neurosym.evaluation.evaluate import Evaluator, evaluate
from neurosym.evaluation.learner import Pretrained, Task
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.plans import Material
from neurosym.models.embeddings.recipes import Settings
from neurosym.models.embeddings.training import fit
from neurosym.storage.records import write_record

PAPER = Path(__file__).with_name("almp")
METRICS = ["mrr", "hits@1", "hits@3", "hits@10"]
PAPER_MILLISECONDS = {"atte": 0.254, "almp": 0.256}

Trial = tuple[str, str, int]  # data, model, seed


def run_trial(config: dict, options: argparse.Namespace, trial: Trial) -> dict:
    data, model, seed = trial
    grid = config["grid"] | config["data"][data] | config.get("model", {}).get(model, {})
    path = options.out / f"{data}-{model}-{seed}.json"
    if path.exists() and (stored := json.loads(path.read_text()))["grid"] == grid:
        return stored
    torch.set_num_threads(options.threads)
    folder = options.data / data
    split = neurosym.load_data(folder if folder.is_dir() else data).split()
    settings = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
    fits = (fit(MODELS[model], Material(split.train, split.valid), Settings(**each), seed) for each in settings)
    best = max(fits, key=lambda fitted: fitted.choices["valid_mrr"])
    evaluation = evaluate(model, Pretrained(best), Task(split.train, split.valid), Evaluator(split))
    milliseconds = 1000 * evaluation.seconds / len(split.test)
    metrics = evaluation.metrics.query("subset == 'all'")
    overall, by_relation = metrics[metrics["relation"].isna()], metrics.dropna().query("metric == 'mrr'")
    result = {"data": data, "model": model, "seed": seed, "grid": grid, "milliseconds": milliseconds, **best.choices}
    result |= dict(zip(overall["metric"], overall["value"], strict=True))
    result["relations"] = dict(zip(by_relation["relation"], by_relation["value"], strict=True))
    result["parameters"] = sum(values.numel() for values in best.predictor.weights.values())
    write_record(path, result)
    return result


def beside(ours: float, paper: float | None) -> str:
    return f"{ours:.3f}" + ("" if pd.isna(paper) else f" ({paper:.3f})")


def show(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def show_tables(results: pd.DataFrame) -> None:
    table3 = pd.read_csv(PAPER / "table3.csv").set_index(["data", "model"])
    for data, own in results.groupby("data", sort=False):
        rows = []
        for model, seeds in own.groupby("model", sort=False):
            cells = [beside(seeds[name].mean(), table3[name].get((data, model))) for name in METRICS]
            spread = f"± {seeds['mrr'].std():.3f} over {len(seeds)}" if len(seeds) > 1 else ""
            rows.append([f"`{model}`", *cells, spread, f"{seeds['seconds'].mean():.0f}"])
        show(f"Table 3: {data}", ["Model", "MRR", "Hits@1", "Hits@3", "Hits@10", "MRR by seed", "Seconds"], rows)
    rows = []
    for row in pd.read_csv(PAPER / "table4.csv").query("data in @results.data").to_dict("records"):
        seeds = {
            name: results[(results["data"] == row["data"]) & (results["model"] == name)] for name in ("rot-pro", "almp")
        }
        means = {name: np.mean([each[row["relation"]] for each in own["relations"]]) for name, own in seeds.items()}
        rows.append([f"`{row['relation']}`", *(beside(mean, row[name]) for name, mean in means.items())])
    show("Table 4: MRR by relation", ["Relation", "`rot-pro`", "`almp`"], rows)
    rows = [
        [
            data,
            f"`{model}`",
            f"{own['parameters'].max():,}",
            beside(own["milliseconds"].min(), PAPER_MILLISECONDS[model]),
        ]
        for (data, model), own in results[results["model"].isin(PAPER_MILLISECONDS)].groupby(
            ["data", "model"], sort=False
        )
    ]
    show("Table 5: space and time", ["Data", "Model", "Parameters", "Milliseconds to rank a test fact"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="almp/cpu.toml or almp/gpu.toml")
    parser.add_argument("--data", type=Path, default=Path(), help="a folder of data sets; others are downloaded")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the finished trials")
    parser.add_argument("--jobs", type=int, default=1, help="trials at a time")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="for each trial")
    options = parser.parse_args()
    config = tomllib.loads(options.config.read_text())
    trials = [
        (data, model, seed)
        for data in config["data"]
        for model in config["models"]
        for seed in range(config["seeds"].get(data, {}).get(model, 1))
    ]
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        show_tables(pd.DataFrame(list(pool.map(partial(run_trial, config, options), trials))))


if __name__ == "__main__":
    main()
