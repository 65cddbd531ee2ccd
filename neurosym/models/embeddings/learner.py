"""Any embedding model as a learner."""

from dataclasses import dataclass, replace

from neurosym.evaluation.fingerprints import with_attributes
from neurosym.evaluation.learner import Fitted, Learner, Note, Saved, Task
from neurosym.evaluation.validation import is_labelled
from neurosym.models.embeddings.checkpoints import packed, unpacked
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.model import Model
from neurosym.models.embeddings.recipes import Settings
from neurosym.models.embeddings.training import Attempts, blanks, device_for, fit
from neurosym.storage.arrays import WEIGHTS_FILE, read_arrays


@dataclass(frozen=True, kw_only=True)
class EmbeddingLearner(Settings, Learner):
    label: str
    model: Model
    files = (WEIGHTS_FILE,)

    @property
    def name(self) -> str:
        return self.label

    def fit(self, task: Task) -> Fitted[Embedding]:
        checkpoint, attempts, notes = task.checkpoint, Attempts(), []
        if checkpoint and checkpoint.is_resumable():
            variants = blanks(self.model, task.train, task.valid, self)
            attempts = unpacked(*checkpoint.load(), variants, device_for(self.device))
            notes.append(Note(f"was resumed after epoch {attempts.descents[-1].epochs}."))

        def save() -> None:
            if checkpoint:
                checkpoint.save(lambda: packed(attempts))

        with task.progress(self.name) as advance:
            fitted = fit(self.model, (task.train, task.valid), self, task.seed, advance, attempts, save)
        return replace(fitted, notes=(*notes, *fitted.notes))

    def load(self, saved: Saved) -> Embedding:
        model, reciprocal = with_attributes(self.model, saved.choices), not is_labelled(saved.train, saved.valid)
        blank = Embedding(model, saved.choices["rank"], saved.train.vocabulary, reciprocal, None, {})
        return blank.with_arrays(read_arrays(saved.folder / WEIGHTS_FILE)).to(device_for(self.device))
