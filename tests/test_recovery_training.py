"""How a recovery is learnt: the curriculum, the motion prior, the estimator and the mirror."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from srb.checkpoints.imagination import Imagining
from srb.checkpoints.loader import load_model
from srb.contract.mirror import POLAR, swapped_legs
from srb.datasets.motions import recorded_motions
from srb.learning.amp.estimator import TerrainDecoder
from srb.learning.amp.features import demonstrated
from srb.learning.amp.learner import SEEN_MIRROR
from srb.learning.amp.prior import MotionPrior
from srb.settings.errors import UserError
from srb.sim.curriculum import AXES, Curriculum
from srb.sim.recovery_env import RecoveryEnv
from srb.sim.recovery_starts import upright_of
from srb.tasks.motion import Motion
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions

TINY = ["agent.n_envs=4", "agent.num_steps_per_env=8", "agent.n_timesteps=64", "agent.hidden_dims=[8]"]


@given(st.sampled_from(AXES), st.booleans())
def test_an_axis_gets_harder_only_when_its_own_hard_episodes_succeed(axis, got_up):
    curriculum = Curriculum()
    before = dict(curriculum.levels)
    for _ in range(500):
        curriculum.record({name: name == axis for name in AXES}, got_up)
    assert curriculum.levels == before | ({axis: 1.0} if got_up else {})
    assert not curriculum.is_mastered


def test_the_last_axis_does_not_hold_training_back_for_ever():
    curriculum, levels = Curriculum(), []
    curriculum.levels |= dict.fromkeys(AXES[1:], 1.0)
    for episodes in (600, 400):
        for _ in range(episodes):
            curriculum.record(dict.fromkeys(AXES, True), False)
        levels.append(curriculum.levels["pose"])
    assert levels == [0.2, 1.0]


def test_it_is_mastered_only_while_nine_in_ten_get_up_at_the_top_levels():
    curriculum, seen = Curriculum(), []
    for got_up, episodes in ((True, 400), (True, 200), (False, 15), (False, 15)):
        for _ in range(episodes):
            curriculum.record(dict.fromkeys(AXES, True), got_up)
        seen.append(curriculum.is_mastered)
    assert seen == [False, True, True, False]


def test_the_levels_narrow_the_starts_the_terrain_and_the_dynamics():
    batch, spreads = RecoveryEnv(terrain="stairs", threads=1).batch(16, lambda *_: None), []
    for levels in ({}, dict.fromkeys(AXES, 1.0)):
        batch.curriculum.levels |= levels
        batch.reset(0)
        robots = batch.robots
        relief = {robots.ground.tiles[tile].relief for tile in robots.tiles}
        dynamics = np.ptp(robots.friction), np.ptp(robots.legs.drawn["motor_strength"])
        spreads.append((-upright_of(robots.physics.qpos).min(), max(relief), *dynamics))
    assert np.all(np.array(spreads[1]) > 2 * np.array(spreads[0]))


def test_a_mirrored_robot_sees_and_knows_the_mirror_image():
    batch = RecoveryEnv(terrain="stairs", randomisation="none", threads=1).batch(2, lambda *_: None)
    batch.reset(0)
    robots, legs = batch.robots, swapped_legs()
    tiles, starts = robots.tiles[[0, 0]], robots.physics.qpos[[0, 0]]
    starts[1, 1] = 2 * robots.ground.centres[tiles[0], 1] - starts[0, 1]
    starts[1, 3:7] *= 1, -1, 1, -1
    starts[1, 7:] = starts[0, 7:][legs.order] * legs.signs
    robots.begin(np.arange(2), [0, 0], tiles, starts)
    action = robots.angles[0] - robots.robot.standing_pose + np.random.default_rng(0).normal(0, 0.1, 12)
    batch.step(np.array([action, action[legs.order] * legs.signs]))
    for (one, other), mirror in ((batch.seen, SEEN_MIRROR), (batch.privileged, batch.privileged_mirror)):
        assert other == pytest.approx(one[mirror.order] * mirror.signs, abs=0.05)
    assert robots.down[1] == pytest.approx(robots.down[0] * POLAR.signs, abs=0.01)


def test_the_prior_comes_to_prefer_the_demonstrations_and_likes_wilder_motion_less():
    torch.manual_seed(0)
    recoveries = recorded_motions()[:6]
    motion, rng = recoveries[0].motion, np.random.default_rng(0)

    def shaken(by):
        speeds, torques = rng.normal(0, by, (2, *motion.speeds.shape))
        parts = motion._replace(speeds=motion.speeds + speeds, torques=motion.torques + torques / 10)
        return torch.from_numpy(demonstrated([(parts, 0.02)], 0.02))

    prior = MotionPrior(demonstrated([(one.motion, one.period_s) for one in recoveries], 0.02), 0, "cpu")
    for _ in range(25):
        prior.update(shaken(4))
    gentle, brisk, wild = (prior.reward(shaken(by)).mean().item() for by in (0, 4, 10))
    assert gentle > brisk + 0.5 > wild + 1


def test_demonstrations_give_the_same_features_at_another_rate_of_recording():
    motion = recorded_motions()[0].motion
    finer = Motion(
        *(np.insert(part, range(1, len(part)), (part[1:] + part[:-1]) / 2, axis=0) for part in motion)
    )
    assert demonstrated([(finer, 0.01)], 0.02) == pytest.approx(
        demonstrated([(motion, 0.02)], 0.02), abs=1e-4
    )


def test_only_privileged_data_trains_the_estimator_and_the_policy_reads_it():
    torch.manual_seed(0)
    body, histories = Imagining(252, 12, (16,), (32,), 4, 0.5, True), torch.randn(512, 252)
    before = body(histories)
    before.sum().backward()
    assert all(weights.grad is None for weights in body.estimator.parameters())
    assert (before - histories[:, -36:-24]).abs().max() <= 0.5
    decoder, truth = TerrainDecoder(body, 4, 2, "cpu"), histories[:, :5]
    first, *_, last = (decoder.update(histories, truth) for _ in range(150))
    assert all(last[name] < first[name] / 3 for name in ("velocity_loss", "terrain_loss"))
    assert not torch.allclose(body(histories), before, atol=1e-3)


def test_training_goes_on_with_its_prior_estimator_and_levels_and_exports_what_it_learnt():
    first = train("recovery", [*TINY, "env.terrain=flat"])
    saved = torch.load(first["checkpoint"])
    saved["infos"] = {"levels": dict.fromkeys(AXES, 1.0), "ramp_steps": 7}
    torch.save(saved, first["checkpoint"])
    second = train("recovery", options=TrainOptions(continue_training=True))
    later = torch.load(second["checkpoint"])
    assert (second["algo"], second["run_dir"], second["steps"]) == ("rsl_rl_amp", first["run_dir"], 128)
    assert later["infos"] == saved["infos"]
    for part in ("prior", "decoder"):
        taken = [one["amp_state_dict"][part][1]["state"][0]["step"] for one in (saved, later)]
        assert taken[1] == 2 * taken[0] > 0
    env = RecoveryEnv()
    seen = env.inputs.split(env.reset(seed=0)[0])
    exported, own = (
        load_model(second[key], "recovery", env.contract).source for key in ("artifact", "checkpoint")
    )
    assert exported.act(*seen) == pytest.approx(own.act(*seen), abs=1e-5)


def test_the_prior_and_the_estimator_can_be_left_out_and_plain_ppo_takes_the_task_too():
    words = [*TINY, "env.terrain=flat"]
    ablated = train("recovery", [*words, "agent.prior_weight=0", "agent.imagines=false"])
    assert torch.load(ablated["checkpoint"])["amp_state_dict"] == {}
    assert train("recovery", words, TrainOptions(algo="rsl_rl_ppo"))["steps"] == 64


def test_other_tasks_and_missing_demonstrations_are_refused_and_leave_no_run():
    with pytest.raises(UserError, match="only in `srb agent train --env recovery`"):
        train("locomotion", TINY, TrainOptions(algo="rsl_rl_amp"))
    with pytest.raises(UserError, match="nowhere"):
        train("recovery", [*TINY, "env.terrain=flat"], dataset=Path("nowhere"))
    assert not list(Path().glob("logs/*/*/*"))
