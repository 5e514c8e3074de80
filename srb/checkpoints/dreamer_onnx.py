"""One step of sheeprl's DreamerV3 player as ONNX, with its random draws as inputs."""

from pathlib import Path
from typing import Any

import torch
from sheeprl.algos.dreamer_v3.agent import clip_actions

from srb.checkpoints.dreamer_agent import Agent
from srb.checkpoints.feed import Shapes
from srb.checkpoints.torch_tools import Tensors, export_onnx


def noise_shapes(agent: Agent) -> Shapes:
    player = agent.player
    return {
        "noise_exponential": (player.stochastic_size, player.discrete_size),
        "noise_normal": (len(agent.low),),
    }


def export_agent(agent: Agent, path: Path, inputs: Shapes) -> None:
    """Its memory is the recurrent state that the next observation will meet."""
    player, rssm = agent.player, agent.player.rssm
    # Without Fabric's wrappers.
    parts = [
        part.module
        for part in (player.encoder, rssm.recurrent_model, rssm.representation_model, player.actor)
    ]
    encoder, recurrent_model, representation_model, actor = parts
    low, high = torch.tensor(agent.low), torch.tensor(agent.high)
    player.init_states()
    with torch.no_grad():
        first = recurrent_model(
            torch.cat((player.stochastic_state, player.actions), -1), player.recurrent_state
        )

    def step(tensors: Tensors) -> tuple[torch.Tensor, ...]:
        seen = {name: tensors[name][None] * agent.scale for name in agent.vectors}
        seen |= {name: tensors[name].permute(0, 3, 1, 2)[None] / 255 - 0.5 for name in agent.images}
        recurrent = torch.where(tensors["started"] > 0, tensors["recurrent"], first)
        known = encoder(seen) if player.decoupled_rssm else torch.cat((recurrent, encoder(seen)), -1)
        stochastic = _one_hot_sample(
            rssm._uniform_mix(representation_model(known)), tensors["noise_exponential"]
        )
        sample = _action_sample(actor, torch.cat((stochastic, recurrent), -1), tensors["noise_normal"])
        action = low + (sample.clamp(-1, 1) + 1) / 2 * (high - low) if agent.rescales else sample
        following = recurrent_model(torch.cat((stochastic, sample), -1), recurrent)
        return action[0], following, tensors["started"].clamp(min=1)

    export_onnx(
        path, step, parts, inputs, {"recurrent": tuple(first.shape), "started": (1,)}, noise_shapes(agent)
    )


def _one_hot_sample(logits: torch.Tensor, exponential: torch.Tensor) -> torch.Tensor:
    """As `torch.multinomial` draws: the class with the largest probability over its exponential draw."""
    chosen = (logits.view(exponential.shape).softmax(-1) / exponential).argmax(-1, keepdim=True)
    return (chosen == torch.arange(exponential.shape[-1])).float().view(logits.shape)


def _action_sample(actor: Any, latent: torch.Tensor, normal: torch.Tensor) -> torch.Tensor:
    # The actor's own sample is left unused, so it is not in the graph.
    _, (distribution,) = actor(latent)
    squashed = actor.distribution == "tanh_normal"
    gaussian = distribution.base_dist.base_dist if squashed else distribution.base_dist
    sample = gaussian.loc + gaussian.scale * normal
    clipped: torch.Tensor = clip_actions(sample.tanh() if squashed else sample, actor._action_clip)
    return clipped
