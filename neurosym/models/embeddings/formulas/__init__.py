"""The models by name."""

from neurosym.models.embeddings.formulas.almp import ALMP, DLMP, ALMPNoTranslation, ALMPScalar, AttE
from neurosym.models.embeddings.formulas.baselines import BoxE, PairRE, RotatE, RotPro, TuckER
from neurosym.models.embeddings.formulas.classic import CP, ComplEx, DistMult, F, Rescal, TransE
from neurosym.models.embeddings.formulas.proposals import Banded, Combined, Nested, Nuclear, Weighted
from neurosym.models.embeddings.model import Model

MODELS: dict[str, Model] = {
    "cp": CP(),
    "rescal": Rescal(),
    "transe": TransE(),
    "f": F(),
    "distmult": DistMult(),
    "complex": ComplEx(),
    "almp": ALMP(),
    "almp-scalar": ALMPScalar(),
    "almp-no-translation": ALMPNoTranslation(),
    "dlmp": DLMP(),
    "rotate": RotatE(),
    "rot-pro": RotPro(),
    "atte": AttE(),
    "boxe": BoxE(),
    "tucker": TuckER(),
    "pairre": PairRE(),
    "complex-banded": Banded(),
    "complex-combined": Combined(),
    "complex-nested": Nested(),
    "complex-nuclear": Nuclear(),
    "complex-weighted": Weighted(),
}
