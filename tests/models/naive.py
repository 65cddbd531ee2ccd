"""Each model's score of one triple, written from its paper with 2 × 2 matrices and no shared code."""

import torch


def as_complex(values):
    return values[..., 0] + 1j * values[..., 1]


def matrices(rows):
    return torch.stack([torch.stack(row, -1) for row in rows], -2)


def rotation(t):
    return matrices([[t.cos(), -t.sin()], [t.sin(), t.cos()]])


def reflection(t):
    return matrices([[t.cos(), t.sin()], [t.sin(), -t.cos()]])


def projection(t, kept):
    return torch.linalg.inv(rotation(t)) @ torch.diag_embed(kept) @ rotation(t)


def apply(maps, points):
    return (maps @ points[..., None])[..., 0]


def attend(query, vectors, elementwise):
    stacked = torch.stack([vector.flatten() for vector in vectors])
    logits = stacked * query / len(query) ** 0.5
    return ((logits if elementwise else logits.sum(1, keepdim=True)).softmax(0) * stacked).sum(0)


def almp(elementwise=True, translates=True, disentangled=False):
    def score(t, s, r, o, pair):
        heads, tails = (t["e"][end] if disentangled else [t["e"][end]] * 3 for end in (s, o))
        maps = [
            reflection(t["reflection"][r]),
            rotation(t["rotation"][r]),
            projection(t["projection"][r], t["kept"][r]),
        ]
        head = attend(t["query"][r], list(map(apply, maps, heads)), elementwise)
        tail = attend(t["query"][r], [tails[0], tails[1], apply(maps[2], tails[2])], elementwise)
        moved = head + t["translation"][r] if translates else head
        return t["bias"][s, 0] + t["bias"][o, 1] - ((moved - tail) ** 2).sum()

    return score


def atte(t, s, r, o, pair):
    mapped = [apply(reflection(t["reflection"][r]), t["e"][s]), apply(rotation(t["rotation"][r]), t["e"][s])]
    moved = attend(t["query"][r], mapped, False) + t["translation"][r]
    return t["bias"][s, 0] + t["bias"][o, 1] - ((moved - t["e"][o].flatten()) ** 2).sum()


def rotate(norm, projects=False):
    def score(t, s, r, o, pair):
        head, tail = t["e"][s], t["e"][o]
        if projects:
            head, tail = (apply(projection(t["projection"][r], t["kept"][r]), end) for end in (head, tail))
        return t["margin"][0, 0] - (apply(rotation(t["rotation"][r]), head) - tail).norm(dim=-1).norm(norm)

    return score


def pairre(norm):
    return lambda t, s, r, o, pair: (
        t["margin"][0, 0] - (t["e"][s] * t["of_subject"][r] - t["e"][o] * t["of_object"][r]).norm(norm)
    )


def boxe(t, s, r, o, pair):
    total = t["margin"][0, 0]
    for end, (own, other) in enumerate([(s, o), (o, s)]):
        shape, size = t["shape"][r, end].abs(), torch.nn.functional.elu(t["size"][r, end]) + 1
        sides = size * shape / shape.prod() ** (1 / len(shape))
        low, high = ((t["centre"][r, end] + sign * sides / 2).tanh() for sign in (-1, 1))
        point, w = (t["e"][own] + t["bump"][other]).tanh(), high - low + 1
        offset, kappa = (point - (low + high) / 2).abs(), (w - 1) * (w - 1 / w) / 2
        total = total - torch.where((low <= point) & (point <= high), offset / w, offset * w - kappa).norm()
    return total


def tucker(t, s, r, o, pair):
    core = t["core"][0].view([t["e"].shape[1]] * 3)
    return torch.einsum("jik,i,j,k", core, t["e"][s], t["w"][r], t["e"][o])


def complex_(t, s, r, o, pair):
    return (as_complex(t["w"][r]) * as_complex(t["e"][s]) * as_complex(t["e"][o]).conj()).sum().real


def banded(t, s, r, o, pair):
    matrix, size = torch.diag(as_complex(t["w"][r])), t["w"].shape[1]
    for offset, band in enumerate(as_complex(t["bands"][r]), start=1):
        above = torch.diag(band) @ torch.eye(size, dtype=band.dtype).roll(offset, 1)
        matrix = matrix + above + above.T
    return (as_complex(t["e"][s]) @ matrix @ as_complex(t["e"][o]).conj()).real


def combined(t, s, r, o, pair):
    distance = (t["e"][s] + t["translation"][r] - t["e"][o]).norm()
    return complex_(t, s, r, o, pair) - distance + t["pair"][pair] @ t["of_pair"][r]


def nested(t, s, r, o, pair):
    return complex_({"e": torch.einsum("ni,ikc->nkc", t["mixture"], t["basis"][0]), "w": t["w"]}, s, r, o, pair)


NAIVE = {
    "cp": lambda t, s, r, o, pair: (t["w"][r] * t["u"][s] * t["v"][o]).sum(),
    "rescal": lambda t, s, r, o, pair: t["e"][s] @ t["w"][r] @ t["e"][o],
    "transe": lambda t, s, r, o, pair: -(((t["e"][s] + t["w"][r] - t["e"][o]) ** 2).sum() ** 0.5),
    "transe-l1": lambda t, s, r, o, pair: -abs(t["e"][s] + t["w"][r] - t["e"][o]).sum(),
    "f": lambda t, s, r, o, pair: t["pair"][pair] @ t["w"][r],
    "distmult": lambda t, s, r, o, pair: (t["w"][r] * t["e"][s] * t["e"][o]).sum(),
    **dict.fromkeys(["complex", "complex-nuclear", "complex-weighted"], complex_),
    **dict.fromkeys(["complex-banded", "complex-banded-2"], banded),
    "complex-combined": combined,
    "complex-nested": nested,
    "almp": almp(),
    "almp-scalar": almp(elementwise=False),
    "almp-no-translation": almp(translates=False),
    "dlmp": almp(disentangled=True),
    "atte": atte,
    "rotate": rotate(2),
    "rotate-l1": rotate(1),
    "rot-pro": rotate(2, projects=True),
    "rot-pro-l1": rotate(1, projects=True),
    "pairre": pairre(2),
    "pairre-l1": pairre(1),
    "boxe": boxe,
    "tucker": tucker,
}
