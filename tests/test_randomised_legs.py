"""What each term does to a legged robot, in a batch and in the twin."""

import math

import mujoco
import numpy as np
import pytest
from mujoco.batch import Batch

from srb.hardware.profile import Profile
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.sim import terrain
from srb.sim.legged_env import LeggedEnv
from srb.sim.legged_model import robot_spec
from srb.sim.motors import COOLING_S
from srb.sim.randomisation import Randomisation
from srb.sim.randomised_legs import RandomisedLegs
from srb.sim.twin import Twin, legged_twin
from srb.sim.wire import TwinSettings
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import GO2, LEGGED_ROBOTS
from srb.transport import unitree
from srb.transport.memory import MemoryBus

STEP_S, G = unitree.PERIOD_S, 9.81
STANDING = np.array(GO2.standing_pose)


class Robots:
    """A batch, standing; or afloat without gravity, where a joint shows nothing but its motor."""

    def __init__(self, robot="go2", seeds=(0,), afloat=False, self_collision=False, **terms):
        self.robot, described = LEGGED_ROBOTS[robot], Randomisation(**terms)
        spec = robot_spec(robot, self_collision=self_collision)
        terrain.add_ground(spec, described)
        spec.option.timestep, spec.option.gravity[2] = STEP_S, 0.0 if afloat else -G
        self.batch = batch = Batch(model := spec.compile(), len(seeds), 1)
        self.legs = RandomisedLegs(batch, robot, described)
        joints, pose = model.actuator_trnid[:, 0], self.robot.standing_pose
        self.angle_at, self.speed_at = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        by_name = dict(zip(self.robot.joints, pose, strict=True))
        self.height_m = -legged_body(robot).clearance((0, 0, 0, 0, 0, 0, 1), by_name)
        batch.qpos[:, 2], batch.qpos[:, self.angle_at] = self.height_m + afloat, pose
        self.torques, self.qpos, self.qvel = batch.actuator_force, batch.qpos, batch.qvel
        self.legs.reset(range(len(seeds)), seeds)

    def run(self, seconds, offset=0.0, substeps=10):
        targets = np.tile(self.robot.standing_pose, (len(self.qpos), 1)) + offset
        for _ in range(round(seconds / STEP_S / substeps)):
            self.legs.step(targets, substeps)
        return self

    @property
    def moved(self):
        return self.qpos[0, self.angle_at] - self.robot.standing_pose

    def contacts(self):
        """The first robot's: where, and with what force along the normal."""
        model, data, force = self.batch.get_model(0), self.batch.get_data(0), np.zeros(6)
        mujoco.mj_forward(model, data)
        loads = []
        for index in range(data.ncon):
            mujoco.mj_contactForce(model, data, index, force)
            loads.append(force[0])
        return data.contact.pos.copy(), np.array(loads)


class OnTheWire:
    def __init__(self, robot="go2", **settings):
        self.robot, self.codec, bus = LEGGED_ROBOTS[robot], unitree.wire(robot), MemoryBus()
        self.twin = Twin(bus, TwinSettings(**settings), Profile(), legged_twin(robot))
        self.world, self.states = self.twin.world, bus.reader(self.codec.state_topic)
        self.world.factory.is_running, self.write = False, bus.writer(self.codec.command_topic).write

    def run(self, ticks, offset=0.0):
        robot = self.robot
        pose = np.add(robot.standing_pose, np.broadcast_to(offset, len(robot.joints))).tolist()
        self.write(
            self.codec.encode_command(pose, robot.stand_stiffness, robot.stand_damping, unitree.G1_MACHINE)
        )
        for _ in range(ticks):
            self.twin.tick()
        self.twin.publish()
        return self.codec.decode_state(self.states.take()[-1])


def test_the_start_is_shifted_raised_turned_and_bent():
    robots = Robots(start_position_m={"x": 0.4}, start_height_m=0.1, start_yaw_rad=1.0, start_joint_rad=0.2)
    expected = [0.4, 0, robots.height_m + 0.1, math.cos(0.5), 0, 0, math.sin(0.5)]
    assert robots.qpos[0, :7] == pytest.approx(expected)
    assert robots.moved == pytest.approx(0.2)
    assert (Robots(start_joint_rad=1.0).moved + STANDING <= np.add(GO2.upper, 1e-9)).all()


def test_pushes_come_every_one_to_three_seconds():
    robots, times_s, kicks = Robots(push_interval_s=(1, 3), push_speed_m_s=0.5), [0.0], []
    for step in range(1, 3000):
        robots.legs.push(0.02)
        if robots.qvel.any():
            times_s.append(step * 0.02)
            kicks.append(robots.qvel[0, :3].copy())
            robots.qvel[:] = 0
    assert 0.98 <= np.diff(times_s).min() < 1.3 < 2.7 < np.diff(times_s).max() <= 3.02
    assert np.linalg.norm(kicks, axis=1) == pytest.approx(0.5)
    assert np.linalg.norm(np.mean(kicks, axis=0)) < 0.2
    pushed = Robots(afloat=True, push_interval_s=0.2, push_speed_m_s=0.5).run(0.3)
    assert np.hypot(*pushed.qpos[0, :2]) == pytest.approx(0.05, abs=0.002)


@pytest.mark.parametrize(
    ("terms", "friction"),
    [
        ({"foot_friction": 0.05}, 0.05),
        ({"ground_friction": 0.1}, 0.1),
        ({"foot_friction": 1.0, "ground_friction": 0.15}, 0.15),
    ],
)
def test_a_sliding_robot_slows_by_the_lower_friction(terms, friction):
    robots = Robots(**terms).run(0.4)
    robots.qvel[0, 0] = 2.0
    assert (2.0 - robots.run(1.0).qvel[0, 0]) / G == pytest.approx(friction, rel=0.15)


def test_softer_feet_sink_deeper():
    hard, soft = (
        -Robots(contact_time_constant_s=s).run(0.8).contacts()[0][:, 2].mean() for s in (0.02, 0.06)
    )
    assert soft > 3 * hard > 0


@pytest.mark.parametrize(
    ("terms", "weight"),
    [({"payload_kg": 3.5}, lambda kg: kg + 3.5), ({"link_mass_scale": 0.8}, lambda kg: 0.8 * kg)],
)
def test_the_ground_carries_the_drawn_mass(terms, weight):
    robots = Robots(**terms).run(1.0)
    assert robots.contacts()[1].sum() / G == pytest.approx(
        weight(robots.batch.model.body_mass.sum()), rel=0.02
    )


def test_each_link_has_a_factor_of_its_own_on_mass_and_inertia():
    batch = Robots(link_mass_scale=(0.8, 1.2)).batch
    factors = batch.get_model(0).body_mass[1:] / batch.model.body_mass[1:]
    assert len(set(factors)) == len(factors)
    assert batch.get_model(0).body_inertia[1:] == pytest.approx(
        batch.model.body_inertia[1:] * factors[:, None]
    )


def test_a_payload_that_leaves_no_trunk_is_refused():
    with pytest.raises(UserError, match=r"payload_kg: -5 cannot be physical"):
        Robots(payload_kg=(-5, 0), link_mass_scale=(0.5, 1))


@pytest.mark.parametrize(("robot", "trunk"), [("go2", "base"), ("g1", "torso_link")])
def test_the_centre_of_mass_moves_by_the_trunks_share(robot, trunk):
    shift, centres = {"x": 0.1, "y": -0.05, "z": 0.03}, []
    for terms in ({}, {"com_m": shift}):
        batch = Robots(robot, **terms).batch
        centres.append(batch.subtree_com[0, 1])
        batch.forward()
    share = batch.model.body(trunk).mass[0] / batch.model.body_mass.sum()
    assert centres[1] - centres[0] == pytest.approx(share * np.array([*shift.values()]), abs=1e-6)


def test_a_biased_encoder_reads_the_target_while_the_joint_misses_it():
    robots = Robots(afloat=True, encoder_bias_rad=0.015, joint_friction_n_m=0).run(0.6)
    assert robots.legs.angles()[0] == pytest.approx(STANDING, abs=1e-4)
    assert robots.moved == pytest.approx(-0.015, abs=1e-4)


def test_the_imu_has_the_noise_given():
    wire = OnTheWire(
        hung=True,
        randomisation={"gyro_noise_rad_s": 0.05, "accelerometer_noise_m_s2": 0.5, "tilt_noise_rad": 0.02},
    )
    wire.run(400)
    states = [wire.run(1) for _ in range(300)]
    assert np.std([state.gyroscope for state in states], axis=0) == pytest.approx(0.05, rel=0.15)
    assert np.std([state.accelerometer for state in states], axis=0) == pytest.approx(0.5, rel=0.15)
    assert np.std([state.rpy for state in states], axis=0) == pytest.approx([0.02, 0.02, 0], abs=0.003)
    gravity = Robots(seeds=range(300), tilt_noise_rad=0.02).legs.gravity()
    assert gravity.std(axis=0)[:2] == pytest.approx(0.02, rel=0.15)
    assert gravity.mean(axis=0) == pytest.approx([0, 0, -1], abs=0.005)


@pytest.mark.parametrize("terms", [{"joint_damping_n_m_s": 4.0}, {"joint_damping_scale": 40}])
def test_damping_slows_a_joint_as_its_time_constant_says(terms):
    calf = Robots(afloat=True, joint_friction_n_m=0, **terms).run(0.1, 0.1).moved[2]
    assert calf == pytest.approx(0.1 * (1 - math.exp(-0.1 * 80 / (4 + 4))), rel=0.05)


@pytest.mark.parametrize("terms", [{"joint_friction_n_m": 2.0}, {"joint_damping_scale": 10}])
def test_dry_friction_takes_its_torque_off_a_turning_joint(terms):
    robots = Robots(afloat=True, armature_kg_m2=1.0, joint_damping_n_m_s=0, **terms)
    robots.qvel[0, calf := robots.speed_at[2]] = 1.0
    net = (robots.run(STEP_S, substeps=1).qvel[0, calf] - 1.0) / STEP_S
    assert robots.torques[0, 2] - net == pytest.approx(2.0, rel=0.05)


def test_armature_is_the_inertia_that_a_motor_meets_and_can_be_one_joints():
    robots = Robots(afloat=True, joint_friction_n_m=0, armature_kg_m2={"FR_calf_joint": 1.0})
    right, left = robots.run(STEP_S, [0, 0, 0.1] * 4, 1).qvel[0, robots.speed_at[[2, 5]]]
    assert right / STEP_S == pytest.approx(80 * 0.1 / 1.0, rel=0.05)
    assert left > 20 * right


@pytest.mark.parametrize(("offset", "torque"), [(0.1, 6.0), (1.0, 23.7)])
def test_strength_scales_the_torque_and_its_limit(offset, torque):
    assert Robots(motor_strength=0.85).run(STEP_S, offset, 1).torques[0, 0] == pytest.approx(0.85 * torque)


@pytest.mark.parametrize(("pace", "share"), [(0.4, 1.0), (0.75, 0.5), (1.1, 0.0), (-1.1, 1.0)])
@pytest.mark.parametrize("sign", [1, -1])
def test_torque_falls_with_speed_but_braking_does_not(pace, share, sign):
    robots = Robots(afloat=True, no_load_speed_scale=0.5)
    robots.qvel[0, robots.speed_at[0]] = sign * pace * 0.5 * 30.1
    assert robots.run(STEP_S, sign * 5.0, 1).torques[0, 0] == pytest.approx(sign * share * 23.7)


def test_a_hot_motor_is_weaker_and_cools():
    robots = Robots(afloat=True, motor_temperature_c=90, torque_loss_per_c=0.01)
    assert robots.run(STEP_S, 1.0, 1).torques[0, 0] == pytest.approx(0.5 * 23.7)
    robots.legs.motors.warm(COOLING_S)
    assert robots.legs.motors.temperatures_c == pytest.approx(40 + 50 / math.e, abs=0.01)


def test_a_stalled_motor_heats_loses_torque_and_the_twin_reports_it():
    wire = OnTheWire(hung=True, randomisation={"motor_heating_c_s": 20, "torque_loss_per_c": 0.002})
    state = wire.run(500, [3.0] + [0.0] * 11)
    assert state.temperatures[:12:3] == pytest.approx([59, 40, 40, 40], abs=1)
    assert state.torques[0] == pytest.approx(23.7 * (1 - 0.002 * 19), rel=0.005)


@pytest.mark.parametrize("term", ["delay_s", "bus_latency_s"])
def test_a_delay_finer_than_the_control_step_shifts_the_motion_by_just_that(term):
    late, prompt = Robots(afloat=True, **{term: 0.026}), Robots(afloat=True)
    assert late.run(0.06, 0.1).moved == pytest.approx(prompt.run(0.034, 0.1, 17).moved, abs=1e-9)


def test_a_delay_can_be_one_joints():
    robots = Robots(afloat=True, delay_s={"FR_calf_joint": 0.1}).run(0.08, 0.1)
    assert abs(robots.moved[2]) < 0.005 < 0.06 < robots.moved[5]


def test_the_tiles_get_rougher_level_by_level():
    tiles = terrain.heights()[:-1, :-1].reshape(11, 80, 9, 80)
    assert tiles.max(axis=(0, 1, 3)) == pytest.approx(np.linspace(0, 0.05, 9), abs=0.0026)
    assert np.unique(tiles[:, 3:-2, -1, 3:-2]) == pytest.approx(terrain.BUMPS_M)
    assert not tiles[:, :3].any()


def test_robots_stand_on_their_tiles_of_which_half_are_flat():
    robots = Robots(seeds=range(60), terrain_difficulty=(0.9, 1.0), start_position_m=(-1, 1))
    heights = robots.legs.ground_height()
    assert 0.35 < (heights > 0).mean() < 0.7
    rough = Robots(terrain_difficulty=1.0).run(0.6)
    places, loads = rough.contacts()
    assert places[loads > 1, 2].min() > 0.01
    assert rough.legs.gravity()[0, 2] < -0.98
    spot = [*np.round(rough.qpos[0, :2], 1) + 1e-6, 1.0]
    distance, _ = rough.batch.ray(
        spot, [0, 0, -1], geomgroup=[1, 0, 0, 0, 0, 0], bodyexclude=rough.batch.model.body("base").id
    )
    assert 1 - distance[0, 0] == pytest.approx(rough.legs.ground_height()[0], abs=1e-3)


@pytest.mark.parametrize("robot", LEGGED_ROBOTS)
def test_twin_and_batch_agree_for_one_seed(robot):
    # Each has jitter at its own rate, and the twin pushes only once it has seen a policy.
    terms = {"preset": "full", "bus_jitter_s": None}
    robots, wire = Robots(robot, (3, 8), self_collision=True, **terms), OnTheWire(robot, randomisation=terms)
    plant, wire.world.gantry = wire.world.plant, None
    plant.data.eq_active[:] = False
    wire.world.set_down(wire.robot.standing_pose)
    wire.twin.stage(8)
    wire.world.forget_commands()
    assert plant.data.qpos == pytest.approx(robots.qpos[1], abs=1e-9)
    for step in range(200):
        offset = 0.1 * math.sin(step // 10)
        robots.run(STEP_S, offset, substeps=1)
        state = wire.run(1, offset)
    assert plant.data.qpos == pytest.approx(robots.qpos[1], abs=1e-4)
    assert state.positions[:12] == pytest.approx(robots.legs.angles()[1, :12], abs=1e-4)
    assert np.abs(robots.qpos[0] - robots.qpos[1]).max() > 0.05


def test_an_episode_owes_nothing_to_the_one_before():
    described = Randomisation(preset="full", delay_s=0.1, push_interval_s=0.2)
    env, ends = LeggedEnv("locomotion", load_module("locomotion").contract, 1.0, described), []
    for seed in (0, 1, 0):
        env.reset(seed=seed)
        for action in np.random.default_rng(seed).normal(0, 0.3, (25, 12)):
            env.step(action)
        ends.append(env.world.plant.pose)
    assert ends[0] == pytest.approx(ends[2], abs=1e-4)
    assert ends[0] != pytest.approx(ends[1], abs=0.01)


def test_the_twin_is_pushed_only_under_a_policy():
    wire = OnTheWire(randomisation={"push_interval_s": 0.1, "push_speed_m_s": 2.0})
    rng, velocity = np.random.default_rng(0), wire.world.plant.data.qvel[:2]

    def fastest(wobble_rad):
        return max(wire.run(10, rng.normal(0, wobble_rad, 12)) and np.hypot(*velocity) for _ in range(25))

    assert fastest(0.0) < 1.0 < fastest(0.01)


@pytest.mark.parametrize("robot", LEGGED_ROBOTS)
def test_a_hung_twin_stays_put_in_the_air_under_a_policy(robot):
    wire, rng = OnTheWire(robot, hung=True), np.random.default_rng(0)
    start = wire.world.plant.pose
    for _ in range(25):
        wire.run(10, rng.normal(0, 0.1, len(wire.robot.joints)))
    assert wire.world.plant.pose == pytest.approx(start, abs=1e-3)
    assert wire.world.plant.foot_clearance > 0.2
