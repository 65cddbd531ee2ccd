"""`train` and `predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.cli.options import DEFAULT
from neurosym.cli.terminal import say, show_frame, show_notes
from neurosym.settings import Reasoning, Training


def train(
    data: shared.Data,
    out: Annotated[Path, Option(metavar="DIR", help="The model folder.", show_default=False)],
    model: Annotated[str, Option(metavar="M", help="A model's name.")] = "complex",
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    split: shared.Split = None,
    train_fraction: shared.TrainFraction = None,
    evidence: shared.Evidence = None,
    rank: shared.Rank = None,
    protocol: shared.TrainingProtocol = "fast",
    time_budget: shared.TimeBudget = None,
    batches: shared.Batches = None,
    training_seed: shared.TrainingSeed = None,
    device: shared.DeviceChoice = "auto",
) -> None:
    """Train a model and save it. The same command resumes training that was interrupted."""
    record = neurosym.train(
        data,
        model,
        split=shared.splitting(split, train_fraction, evidence),
        seed=seed,
        training=Training(rank, protocol, time_budget, batches, device, training_seed),
        out=out,
        overwrite=overwrite,
    ).record
    show_notes([*record["data"]["notes"], *(f"{record['model']} {note}" for note in record["notes"])])
    chosen = {name.replace("_", " "): value for name, value in record["choices"].items() if value is not None}
    say(
        f"{record['model']}: "
        + ", ".join(f"{k} {f'{v:.4g}' if isinstance(v, float) else v}" for k, v in chosen.items())
    )
    say(
        "Test: " + ", ".join(f"{name} {value:.4f}" for name, value in record["test"].items() if "_" not in name), "bold"
    )
    say(f"Model: {out}")


def predict(
    model: Annotated[Path, Argument(metavar="MODEL_DIR", help="A folder that `train` wrote.", show_default=False)],
    relation: Annotated[str, Option(metavar="R", show_default=False)],
    subject: Annotated[str | None, Option(metavar="S", help="List objects for this subject.")] = None,
    object_: Annotated[str | None, Option("--object", metavar="O", help="List subjects for this object.")] = None,
    top: Annotated[int, Option(metavar="K", help="How many candidates to list.")] = 10,
    rules: Annotated[list[str] | None, Option(metavar="R", help="Give each candidate its verdict. Repeatable.")] = None,
    device: shared.DeviceChoice = "auto",
    sees: shared.Sees = DEFAULT.sees,
    seconds: shared.Seconds = DEFAULT.seconds,
    megabytes: shared.Megabytes = DEFAULT.megabytes,
    min_confidence: shared.MinConfidence = DEFAULT.min_confidence,
    min_support: shared.MinSupport = DEFAULT.min_support,
) -> None:
    """List a trained model's best candidates for one query."""
    frame = neurosym.predict(
        neurosym.load_model(model, device),
        relation,
        subject=subject,
        object=object_,
        top=top,
        rules=rules or (),
        reasoning=Reasoning(sees, seconds, megabytes, min_confidence, min_support),
    )
    show_notes(frame.attrs["notes"])
    show_frame(frame)
