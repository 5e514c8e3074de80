from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from srb.checkpoints.family import FLAT, NotExportable
from srb.checkpoints.locate import locate
from srb.checkpoints.registry import family_of
from srb.policies.onnx_policy import open_session
from srb.settings.errors import UserError
from tests.support.checkpoints import EPISODES, assert_same, exported, our_actions
from tests.support.peer import ROOT

REAL = ROOT.parent / "shared" / "real"

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*:DeprecationWarning")


def mlp(inputs=4, outputs=2):
    return nn.Sequential(nn.Linear(inputs, 16), nn.ELU(), nn.Dropout(0.5), nn.Linear(16, outputs))


class Lstm(nn.Module):
    """In the manner of legged_gym."""

    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.LSTM(4, 8, 2), mlp(8)
        self.register_buffer("h", torch.zeros(2, 1, 8))
        self.register_buffer("c", torch.zeros(2, 1, 8))

    def forward(self, seen):
        latent, (h, c) = self.cell(seen[None], (self.h, self.c))
        self.h[:], self.c[:] = h, c
        return self.head(latent[0])

    @torch.jit.export
    def reset_memory(self):
        self.h.zero_()
        self.c.zero_()


class Gru(nn.Module):
    """It has no way to reset, starts from other than zero, and replaces a plain attribute."""

    def __init__(self):
        super().__init__()
        self.cell, self.h = nn.GRU(4, 8), torch.full((1, 1, 8), 0.5)

    def forward(self, seen):
        latent, self.h = self.cell(seen[None], self.h)
        return latent[0]


class History(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = mlp(12)
        self.register_buffer("past", torch.zeros(3, 4))
        self.register_buffer("age", torch.tensor(0))

    def forward(self, seen):
        self.age += 1
        self.past.copy_(torch.cat([self.past[1:], seen]))
        return self.head(self.past.reshape(1, 12)) * (self.age / 30).clamp(max=1)


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.steps = mlp(), 0

    def forward(self, seen):
        self.steps += 1
        return self.head(seen) * (1.0 if self.steps < 40 else -1.0)


class Branching(nn.Module):
    def forward(self, seen):
        return seen[:, :2] if bool(seen[0, 0] < 2) else seen[:, 2:]


class WithHistoryOutside(nn.Module):
    def forward(self, seen, history):
        return seen + history


class WithValue(nn.Module):
    def forward(self, seen):
        return seen[:, :2], seen[:, 2]


def built(make):
    torch.manual_seed(0)
    return make()


def saved(module):
    torch.jit.save(
        module if isinstance(module, torch.jit.ScriptModule) else torch.jit.script(module), "policy.pt"
    )
    return Path("policy.pt")


@torch.no_grad()
def actions_of(make):
    """Of the Python module, built anew for each episode."""
    modules = [built(make).eval() for _ in EPISODES]
    return np.array(
        [
            [module(seen[None])[0] for seen in torch.tensor(episode)]
            for module, episode in zip(modules, EPISODES, strict=True)
        ]
    )


@pytest.mark.parametrize(
    "make", [mlp, Lstm, lambda: nn.Sequential(Gru(), mlp(8)), History], ids=["mlp", "lstm", "gru", "history"]
)
def test_a_module_and_its_artifact_give_torchs_actions(make, capfd):
    path, theirs = saved(built(make)), actions_of(make)
    assert_same(our_actions(path), theirs)
    assert_same(our_actions(exported(path), "torchscript"), theirs)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "convert",
    [
        lambda module: torch.jit.trace(module, torch.zeros(1, 4)),
        lambda module: torch.jit.freeze(torch.jit.script(module)),
    ],
    ids=["traced", "frozen"],
)
def test_so_does_one_that_was(convert):
    path = saved(convert(built(mlp).eval()))
    assert_same(our_actions(path), actions_of(mlp))
    assert_same(our_actions(exported(path)), actions_of(mlp))


def test_one_saved_in_the_middle_of_an_episode_starts_as_its_own_reset_has_it():
    module = built(Lstm)
    with torch.no_grad():
        module(torch.ones(1, 4))
    assert_same(our_actions(saved(module)), actions_of(Lstm))


@pytest.mark.parametrize(("make", "cause"), [(Counting, "its memory 'steps'"), (Branching, "it branches")])
def test_what_onnx_cannot_hold_runs_but_is_not_exported(make, cause):
    path = saved(built(make))
    assert_same(our_actions(path), actions_of(make))
    with pytest.raises(NotExportable, match=cause):
        exported(path)
    assert not Path("exported").exists()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mlp(45, 12), r"(?s)takes obs \(45\), and gives 12 actions.*env gives .*\(4\)"),
        (lambda: mlp(4, 3), "gives 3 actions"),
        (WithHistoryOutside, r"takes \(seen: Tensor, history: Tensor\)"),
        (WithValue, r"gives Tuple\[Tensor, Tensor\]"),
    ],
)
def test_a_module_of_another_form_is_refused(make, message):
    with pytest.raises(UserError, match=message):
        our_actions(saved(make()))


def test_plain_weights_are_not_taken_for_torchscript():
    torch.save(mlp().state_dict(), "weights.pt")
    assert not family_of("torchscript").recognise(Path("weights.pt"))


def test_it_is_described_without_being_run():
    checkpoint = locate(saved(Lstm()).resolve())
    assert family_of(checkpoint.algo).describe(checkpoint).facts["memory"] == "recurrent layers"


@pytest.mark.skipif(not REAL.is_dir(), reason="../shared/real, which has the policy, is absent")
def test_a_real_go2_policy_becomes_onnx():
    weights, layers = np.load(REAL / "go2-rl-sar" / "weights.npz"), []
    for name in sorted(name for name in weights if name.startswith("w")):
        weight, bias = torch.tensor(weights[name]), torch.tensor(weights[name.replace("w", "b")])
        layers += [nn.Linear(*reversed(weight.shape)), nn.ELU()]
        layers[-2].load_state_dict({"weight": weight, "bias": bias})
    module = nn.Sequential(*layers[:-1])
    network = family_of("torchscript").load(locate(saved(module).resolve()))
    assert (network.inputs, network.action_size) == ({FLAT: (45,)}, 12)
    network.export(Path("policy.onnx"), network.inputs)
    session = open_session(Path("policy.onnx"))
    seen = np.random.default_rng(0).normal(0, 0.2, (50, 1, 45)).astype(np.float32)
    theirs = np.array([module(torch.tensor(row))[0].detach() for row in seen])[None]
    assert_same([[network.act({FLAT: row[0]}) for row in seen]], theirs)
    assert_same([[session.run(None, {FLAT: row})[0][0] for row in seen]], theirs)
