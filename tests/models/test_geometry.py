import pytest
import torch

from neurosym.models.embeddings.geometry import project, reflect, rotate

torch.manual_seed(0)
POINTS, (FIRST, SECOND) = torch.randn(6, dtype=torch.complex64), torch.randn(2, 6)


def test_reflection_is_its_own_inverse():
    assert not torch.allclose(reflect(POINTS, FIRST), POINTS)
    torch.testing.assert_close(reflect(reflect(POINTS, FIRST), FIRST), POINTS)


def test_rotation_composes():
    torch.testing.assert_close(rotate(rotate(POINTS, FIRST), SECOND), rotate(POINTS, FIRST + SECOND))
    assert complex(rotate(torch.tensor(1 + 0j), torch.tensor(torch.pi / 2))) == pytest.approx(1j, abs=1e-6)


@pytest.mark.parametrize("kept", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_projection_is_idempotent(kept):
    once = project(POINTS, FIRST, torch.tensor(kept).float())
    torch.testing.assert_close(project(once, FIRST, torch.tensor(kept).float()), once)
    assert torch.allclose(once, POINTS) == all(kept)
