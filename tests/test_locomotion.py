"""The batched legged simulation, and the task that is trained on it."""

from pathlib import Path

import numpy as np
import pytest
import torch

from srb.checkpoints.loader import load_model
from srb.checkpoints.run_folder import RunFolder
from srb.contract import Contract, Leaf
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.sim.gait_reward import GaitReward
from srb.sim.legged_batch import LeggedBatch
from srb.sim.legged_env import LeggedEnv
from srb.sim.locomotion_batch import LocomotionBatch
from srb.sim.locomotion_env import LocomotionEnv
from srb.sim.randomisation import Randomisation, load_randomisation
from srb.tasks import legged, velocity
from srb.tasks.legged_robots import GO2
from srb.tasks.locomotion import GAITS, locomotion_contract
from srb.workflows.gen import gen
from srb.workflows.simulate import evaluate
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.legged import legged_contract

TINY = ["agent.n_envs=4", "agent.num_steps_per_env=8", "agent.n_timesteps=64", "agent.hidden_dims=[8]"]


def foreign_contract(layout, fill, blend_with):
    """With what only imported policies have: another order of joints, a held one, clips and a blend."""
    joints, ages = GO2.isaac_joints, (0, 1, 3)
    clock = {"period_s": 0.6, "first_step": 1, "rest_below": 0.1}
    leaves = [
        {"name": legged.ORIENTATION, "shape": (4,), "labels": tuple("xyzw")},
        {"name": legged.ROLL_PITCH_YAW, "shape": (3,), "scale": (2.0,)},
        {"name": legged.LINEAR_VELOCITY, "shape": (3,)},
        {"name": legged.JOINT_VELOCITIES, "shape": (12,), "labels": joints, "clip": ((-0.5, 0.7),)},
        {"name": legged.GAIT_PHASE, "shape": (2,), "labels": ("cos", "sin"), "params": clock},
        {"name": legged.PREVIOUS_RAW_ACTION, "shape": (11,), "offset": (0.1,)},
        {"name": legged.PREVIOUS_ACTION, "shape": (11,)},
    ]
    contract = legged_contract(
        observations=tuple(Leaf(unit="", history=ages, **leaf) for leaf in leaves),
        held=joints[:1],
        term={"blend": 0.6, "blend_with": blend_with, "clip": ((-0.4, 0.4),) * 11},
    )
    scored = {"scored_as": velocity.NAME, "measurements": velocity.MEASUREMENTS}
    return Contract(**contract.model_dump() | scored | {"history_layout": layout, "history_fill": fill})


@pytest.mark.parametrize(
    "contract",
    [
        locomotion_contract("go2", 0.02, 4),
        locomotion_contract("g1", 0.02, 0),
        foreign_contract("frame", "zero", "command"),
        foreign_contract("term", "first", "action"),
    ],
)
def test_a_batch_sees_and_moves_as_the_robots_own_adapters_and_pipeline_do(contract):
    twin, rng = LeggedEnv("walk", contract, 1.0), np.random.default_rng(0)
    batch = LeggedBatch(contract, 2, Randomisation(), step_s=0.002, self_collision=True)
    data, commands = twin.world.plant.data, [(0.3, -0.1, 0.2)] * 3 + [(0.0, 0.0, 0.05)] * 3

    def assert_same(observation, step):
        batch.physics.qpos[1], batch.physics.qvel[1], batch.commands[1] = data.qpos, data.qvel, commands[step]
        assert batch.observe()[1] == pytest.approx(twin.inputs.split(observation)[0], abs=1e-5)

    batch.reset([0], [0])
    for seed in (1, 2):  # The second shows that nothing is left of the first.
        batch.reset([1], [seed])
        assert_same(twin.reset(seed=seed, options={"commands": commands})[0], 0)
        for step in range(1, len(commands)):
            actions = rng.normal(0.0, 0.4, (2, contract.action_size))
            observation = twin.step(actions[1])[0]
            batch.step(actions)
            if not twin.world.gantry:  # It still carries the twin.
                measured = twin._rig.arrays()
                assert batch.angles[1] == pytest.approx(twin.joints, abs=2e-3)
                assert batch.velocity[1] == pytest.approx(measured[velocity.VELOCITY.name], abs=0.03)
                assert batch.down[1] == pytest.approx(measured[velocity.DOWN.name], abs=2e-3)
            assert_same(observation, step)


def test_a_standing_batch_feels_gravity_and_carries_its_weight():
    leaves = (
        Leaf(name=legged.ACCELERATION, shape=(3,), unit=""),
        Leaf(name=legged.JOINT_TORQUES, shape=(1,), unit="", labels=("RL_calf_joint",)),
    )
    batch = LeggedBatch(legged_contract(observations=leaves), 1, Randomisation())
    batch.reset([0], [0])
    for _ in range(100):
        batch.step(np.zeros((1, 12)))
    *acceleration, torque = batch.observe()[0]
    assert np.linalg.norm(acceleration) == pytest.approx(9.81, abs=0.2)
    assert 4 < torque < 15


def test_a_leaf_that_the_simulator_lacks_is_refused():
    contract = legged_contract(observations=(Leaf(name="extero/height_scan", shape=(9,), unit="m"),))
    with pytest.raises(UserError, match="cannot give the policy its extero/height_scan"):
        LeggedBatch(contract, 1, Randomisation())


def test_a_seed_gives_the_same_steps_on_any_number_of_threads():
    def steps(seed, threads):
        batch = LocomotionBatch(LocomotionEnv(threads=threads), 4, lambda *_: None)
        batch.reset(seed)
        rewards = [batch.step(np.full((4, 12), 0.3))[0] for _ in range(10)]
        return np.concatenate([np.ravel(rewards), batch.seen.ravel(), batch.privileged.ravel()]).tolist()

    assert steps(1, 1) == steps(1, 2) != steps(2, 1)


def test_a_robot_that_falls_begins_again_and_the_others_run_out_their_time():
    outcomes = []
    env = LocomotionEnv(randomisation="none", episode_length_s=0.2)
    batch = LocomotionBatch(env, 2, lambda _, info: outcomes.append(info))
    for _ in range(10):  # Past the first episodes, which are cut short.
        batch.step(np.zeros((2, 12)))
    outcomes.clear()
    batch.robots.physics.qpos[0, 2:7] = (0.5, 0.0, 1.0, 0.0, 0.0)
    rewards, fallen, _ = batch.step(np.zeros((2, 12)))
    assert (fallen.tolist(), batch.robots.time_s[0], batch.robots.fallen[0]) == ([True, False], 0.0, False)
    assert rewards.min() >= 0
    for _ in range(10):
        batch.step(np.zeros((2, 12)))
    assert [info["success"] for info in outcomes][:3] == [False, True, True]
    assert outcomes[-1]["episode_metrics"]["length_s"] == pytest.approx(0.2)


def test_the_reference_trot_goes_where_it_is_told_and_earns_more_than_standing():
    batch = LeggedBatch(locomotion_contract("go2", 0.02, 4), 4, Randomisation())
    reward = GaitReward(batch, GAITS["go2"])
    batch.reset(range(4), range(4))
    batch.commands[:] = [(0.5, 0, 0), (0, 0.4, 0), (0, 0, 1.0), (0.5, 0, 0)]
    velocities, rewards = [], []
    for _ in range(100):
        reference, before = reward.reference_action(), batch.last_action
        batch.step(reference * [[1], [1], [1], [0]])
        velocities.append(batch.velocity)
        rewards.append(reward.of(reference, before))
    assert (np.mean(velocities, axis=0).diagonal() > (0.1, 0.04, 0.2)).all()
    assert np.mean(rewards, axis=0)[0] > np.mean(rewards, axis=0)[3]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"robot": "leo_rover"}, "'go2' or 'g1'"),
        ({"velocity": (3.0, 0.0, 0.0)}, "within the go2's ranges"),
        ({"action_history": -1}, "env.action_history"),
        ({"randomisation": {"slip": 0.2}}, "env.randomisation.slip is no term of the go2"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        LocomotionEnv(**settings)


def test_training_goes_on_with_its_privileged_critic_and_its_artifact_fits_the_module():
    def critic_updates(result):
        states = torch.load(result["checkpoint"], weights_only=False)["optimizer_state_dict"]["state"]
        return {int(state["step"]) for state in states.values()}

    settings = ["env.robot=g1", "env.action_history=0"]
    first = train("locomotion", [*settings, *TINY, "env.randomisation=sprint"])
    second = train("locomotion", ["env.randomisation.delay_s=0.01"], TrainOptions(continue_training=True))
    terms = RunFolder(Path(second["run_dir"])).record().env["randomisation"]
    assert Randomisation(**terms) == load_randomisation("sprint").changed({"delay_s": 0.01})
    assert (first["algo"], first["steps"], second["steps"]) == ("rsl_rl_ppo", 64, 128)
    assert second["run_dir"] == first["run_dir"]
    assert critic_updates(second) == {
        3 * count for count in critic_updates(first)
    }  # Half of the first imitates.
    assert list(Path(first["run_dir"], "tensorboard").iterdir())
    assert not gen("locomotion", settings).unserved
    contract = load_module("locomotion").contract
    assert legged.PREVIOUS_ACTION not in contract.observation_slices
    assert len(load_model(second["artifact"], "locomotion", contract).source.act([0.0] * 35)) == 12


def test_standing_still_fails_the_task_and_the_shipped_walker_passes_it():
    words = ["env.velocity=[0.5,0,0]", "env.episode_length_s=4"]
    assert evaluate("zero", "locomotion", words, episodes=1)["metrics"]["success_rate"] == 0
    assert (
        evaluate("eval", "locomotion", words, model="locomotion", episodes=3)["metrics"]["success_rate"] == 1
    )


@pytest.mark.parametrize(("command", "com_m"), [((0.5, 0.0, 0.0), 0.1), ((0.5, 0.0, 0.6), -0.1)])
def test_the_shipped_walker_bears_a_long_delay_and_a_shifted_weight_on_the_twin(command, com_m):
    contract = load_module("locomotion").contract
    source = load_model("locomotion", "locomotion", contract).source
    faults = load_randomisation("none").changed({"delay_s": 0.1, "com_m": com_m})
    twin = LeggedEnv("locomotion", contract, 5.0, randomisation=faults)
    observation, over = twin.reset(seed=0, options={"commands": [command]})[0], False
    while not over:
        observation, _, _, over, info = twin.step(source.act(*twin.inputs.split(observation)))
    assert info["success"]
