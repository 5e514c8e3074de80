"""Each format's contract against its project's rule, which is written out here as that project has it."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from srb.contract.pipeline import Pipeline
from srb.contract.shaping import ActionShaper
from srb.hardware.adapter import Signals
from srb.hardware.registry import make_adapters
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.tasks import legged
from srb.tasks.legged_robots import G1, GO2
from srb.workflows.import_policy import import_policy
from tests.support.imported import (
    GO2_MOTORS,
    ISAAC_MOTORS,
    TERMS,
    own_policy,
    sample,
    write_network,
    write_yaml,
)

STEPS = 9
COMMAND = np.array([0.4, -0.2, 0.15])


def spread(low, high, count=12):
    """No two are alike, so that a wrong order shows."""
    return np.linspace(low, high, count).round(3).tolist()


class Moment:
    """What a robot reads, in motor order, and what a network answers. Large, so that the clips act."""

    def __init__(self, rng, motors, actions):
        self.gyro, self.gravity, self.velocity = rng.normal(0, 3, (3, 3))
        self.q, self.dq = rng.normal(0, 3, (2, motors))
        self.action = rng.normal(0, 3, actions)


def assert_follows(rule, path, *words, robot=GO2, command=COMMAND):
    """`rule` takes the moments, and gives for each the observation, and by motor its target, kp and kd."""
    result = import_policy(Path(path), "walk", robot.name, words)
    assert result["gaps"] == []
    contract = load_module("walk").contract
    (term,), rng = contract.actions, np.random.default_rng(1)
    moments = [Moment(rng, len(robot.joints), contract.action_size) for _ in range(STEPS)]
    (commands,) = make_adapters(["velocity_command"], {"velocity_command": {"velocity": command.tolist()}})
    commands.join(contract, {})
    commands.connect(None, Signals())
    commands.poll(0.0)
    pipeline, shaper = Pipeline(contract), ActionShaper(contract)
    raw = clipped = [0.0] * contract.action_size
    held = legged.legged_facts(contract).held_joints
    for now, (observation, motors) in zip(moments, rule(moments), strict=True):
        plain = {legged.ANGULAR_VELOCITY: now.gyro, legged.GRAVITY: now.gravity}
        plain |= {legged.LINEAR_VELOCITY: now.velocity}
        plain |= {legged.PREVIOUS_ACTION: clipped, legged.PREVIOUS_RAW_ACTION: raw}
        of_joints = {legged.JOINT_POSITIONS: now.q, legged.JOINT_VELOCITIES: now.dq}
        readings = []
        for leaf in contract.observations:
            if leaf.name in of_joints:
                readings += [of_joints[leaf.name][robot.joints.index(joint)] for joint in leaf.labels]
            else:
                readings += list(plain[leaf.name] if leaf.name in plain else commands.supply(leaf)())
        np.testing.assert_allclose(pipeline.push(readings), observation, atol=1e-6)
        raw = now.action.tolist()
        clipped, targets = shaper.shape(raw)
        ours = dict(zip(term.channels, zip(targets, term.stiffness, term.damping, strict=True), strict=True))
        ours |= {joint: (one.position, one.stiffness, one.damping) for joint, one in held.items()}
        np.testing.assert_allclose([ours[joint] for joint in robot.joints], motors, atol=1e-6)
    return result


def by_motor(motors, *columns):
    rows = np.zeros((len(motors), 3))
    rows[motors] = np.transpose(columns)
    return rows


def rl_lab_rule(deploy, rest_below=0.0, command=COMMAND):
    def rule(moments):
        ids, action = deploy["joint_ids_map"], deploy["actions"]["JointPositionAction"]
        terms = {name: term for name, term in deploy["observations"].items() if isinstance(term, dict)}
        last, phase, buffers = np.zeros(len(ids)), 0.0, {}

        def value(name, now):
            nonlocal phase
            if name == "gait_phase":
                phase = (phase + deploy["step_dt"] / terms[name]["params"]["period"]) % 1
                wave = np.array([math.sin(math.tau * phase), math.cos(math.tau * phase)])
                return wave * (np.linalg.norm(command) >= rest_below)
            whole = {"base_ang_vel": now.gyro, "projected_gravity": now.gravity, "last_action": last}
            whole |= {"joint_pos_rel": now.q[ids] - deploy["default_joint_pos"], "joint_vel_rel": now.dq[ids]}
            chosen = terms[name]["params"].get("asset_cfg", {}).get("joint_ids", slice(None))
            return whole.get(name, command)[chosen]

        def shaped(name, now):
            scale, clip = np.array(terms[name]["scale"]), terms[name]["clip"] or (-np.inf, np.inf)
            if deploy["observations"].get("scale_first"):
                return np.clip(value(name, now) * scale, *clip)
            return np.clip(value(name, now), *clip) * scale

        for name, term in terms.items():
            buffers[name] = [shaped(name, moments[0])] * term["history_length"]
        for now in moments:
            buffers = {name: [*past[1:], shaped(name, now)] for name, past in buffers.items()}
            rows = buffers.values()
            rows = zip(*rows, strict=True) if deploy["observations"].get("use_gym_history") else rows
            targets = now.action * action["scale"] + action["offset"]
            targets = np.clip(targets, *np.transpose(action["clip"])) if action["clip"] else targets
            motors = np.transpose([np.zeros(len(ids)), deploy["stiffness"], deploy["damping"]])
            motors[ids, 0] = targets
            yield np.concatenate([part for row in rows for part in row]), motors
            last = now.action

    return rule


def deploy_yaml(history=1, **more_terms):
    def term(size, **params):
        return {
            "params": params,
            "clip": [-2, 2.5],
            "scale": spread(-0.4, 2, size),
            "history_length": history,
        }

    return {
        "joint_ids_map": ISAAC_MOTORS,
        "step_dt": 0.02,
        "stiffness": spread(20, 40),
        "damping": spread(0.5, 2),
        "default_joint_pos": spread(-1, 1),
        "commands": {
            "base_velocity": {"ranges": {key: [-1, 1] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")}}
        },
        "actions": {
            "JointPositionAction": {
                "clip": [[-0.7, high] for high in spread(0.8, 1.2)],
                "scale": spread(0.1, 0.5),
                "offset": spread(-0.5, 0.5),
                "joint_ids": slice(None),
            }
        },
        "observations": {
            "base_ang_vel": term(3),
            "projected_gravity": term(3),
            "joystick_commands": term(3, command_name="base_velocity"),
            "joint_pos_rel": term(12),
            "joint_vel_rel": term(3, asset_cfg={"joint_ids": [7, 0, 2]}),
            "last_action": term(12),
            **{name: term(2, **params) for name, params in more_terms.items()},
        },
    }


@pytest.mark.parametrize("switches", [{}, {"use_gym_history": True}, {"scale_first": True}])
def test_unitree_rl_lab(switches):
    deploy = deploy_yaml(history=3)
    deploy["observations"] = switches | deploy["observations"]
    write_yaml("v0/params/deploy.yaml", deploy)
    write_network("v0/exported/policy.onnx", 36 * 3)
    assert_follows(rl_lab_rule(deploy), "v0")


def test_unitree_rl_lab_with_a_history_for_each_term_and_a_gait():
    deploy = deploy_yaml(gait_phase={"period": 0.14})
    deploy["observations"]["joint_pos_rel"]["history_length"] = 4
    write_yaml("v0/params/deploy.yaml", deploy)
    write_network("v0/exported/policy.onnx", 38 + 36)
    assert_follows(rl_lab_rule(deploy), "v0/exported/policy.onnx", command=COMMAND)


@pytest.mark.parametrize(
    ("name", "robot", "command"),
    [
        ("go2-rl-lab", GO2, COMMAND),
        ("g1-rl-lab", G1, COMMAND),
        ("go2-mjlab", GO2, COMMAND),
        ("go2-mjlab", GO2, COMMAND / 9),
    ],
)
def test_the_real_deploy_files(name, robot, command):
    text = re.sub(r"!!python.*", "null", (sample(name) / "deploy.yaml").read_text())
    rule = rl_lab_rule(yaml.safe_load(text), 0.1, command)
    assert assert_follows(rule, sample(name), robot=robot, command=command)["notes"] == []


def rl_sar_rule(config):
    def rule(moments):
        ids, pose, ages = config["joint_mapping"], config["default_dof_pos"], config["observations_history"]
        actions, past = np.zeros(12), []
        for count, now in enumerate(moments, start=1):
            angle = math.tau * (count * config["dt"] * config["decimation"] % 0.8) / 0.8
            values = {
                "ang_vel": now.gyro * config["ang_vel_scale"],
                "gravity_vec": now.gravity,
                "commands": COMMAND * config["commands_scale"],
                "dof_pos": (now.q[ids] - pose) * config["dof_pos_scale"],
                "dof_vel": now.dq[ids] * config["dof_vel_scale"],
                "actions": actions,
                "g1_phase": np.array([math.sin(angle), math.cos(angle)]),
            }
            most = config["clip_obs"]
            frame = [np.clip(values[name], -most, most) for name in config["observations"]]
            past = [frame, *(past or [[0 * part for part in frame]] * 10)]
            rows = [past[age] for age in ages or [0]]
            rows = zip(*rows, strict=True) if config["observations_history_priority"] == "term" else rows
            actions = np.clip(now.action, config["clip_actions_lower"], config["clip_actions_upper"])
            motors = by_motor(ids, actions * config["action_scale"] + pose, config["rl_kp"], config["rl_kd"])
            yield np.concatenate([part for row in rows for part in row]), motors

    return rule


def rl_sar_policy(**changes):
    base = {"dt": 0.005, "decimation": 4, "joint_names": GO2_MOTORS, "default_dof_pos": [0.0] * 12}
    config = {
        "model_name": "net.onnx",
        "observations": ["commands", "ang_vel", "gravity_vec", "dof_pos", "dof_vel", "actions", "g1_phase"],
        "observations_history": [],
        "observations_history_priority": "time",
        "clip_obs": 2.0,
        "clip_actions_lower": spread(-3, -1),
        "clip_actions_upper": spread(1, 3),
        "rl_kp": spread(20, 40),
        "rl_kd": spread(0.5, 2),
        "fixed_kp": [80.0] * 12,
        "action_scale": spread(0.1, 0.5),
        "ang_vel_scale": 0.25,
        "dof_pos_scale": 0.9,
        "dof_vel_scale": 0.05,
        "commands_scale": [2.0, 2.0, 0.25],
        "default_dof_pos": spread(-1, 1),
        "joint_mapping": ISAAC_MOTORS,
    } | changes
    write_yaml("policy/go2/base.yaml", {"go2": base})
    write_yaml("policy/go2/lab/walk/config.yaml", {"go2/lab/walk": config})
    write_network("policy/go2/lab/walk/net.onnx", 47 * len(config["observations_history"] or [0]))
    return base | config


@pytest.mark.parametrize(
    ("ages", "priority"), [([], "time"), ([0, 1, 2], "time"), ([4, 2, 0], "time"), ([0, 1, 3], "term")]
)
def test_rl_sar(ages, priority):
    config = rl_sar_policy(observations_history=ages, observations_history_priority=priority)
    assert_follows(rl_sar_rule(config), "policy/go2/lab/walk")


def test_the_real_rl_sar_files():
    folder = sample("go2-rl-sar")
    base, config = (yaml.safe_load((folder / name).read_text()) for name in ("base.yaml", "config.yaml"))
    assert_follows(rl_sar_rule(base["go2"] | config["go2/robot_lab"]), folder)
    assert load_module("walk").contract.facts["torque_limits"] == dict.fromkeys(GO2_MOTORS, 23.5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"wheel_indices": [3]}, "names wheels"),
        ({"observations": ["phase"]}, "sees 'phase'"),
        ({"joint_names": GO2_MOTORS[::-1]}, "call motor 0 RL_calf_joint"),
        ({"joint_names": GO2_MOTORS[1:]}, "FR_hip_joint is missing"),
        ({"joint_mapping": [0] * 12}, "FR_hip_joint more than once"),
        ({"joint_mapping": [*range(11), 12]}, "no motor 12"),
        ({"rl_kp": [20.0] * 11}, "stiffness has 11 values"),
        ({"model_name": "gone.pt"}, "names the network gone.pt"),
    ],
)
def test_rl_sar_refusals(changes, cause):
    rl_sar_policy(**changes)
    with pytest.raises(UserError, match=cause):
        import_policy(Path("policy/go2/lab/walk"), "walk", "go2")
    assert not Path("srb_real").exists()


def test_rl_sar_without_its_base_asks_for_the_period_and_names_its_robot():
    rl_sar_policy()
    Path("policy/go2/base.yaml").unlink()
    with pytest.raises(UserError, match="for the go2, and --robot is g1"):
        import_policy(Path("policy/go2/lab/walk"), "walk", "g1")
    (gap,) = import_policy(Path("policy/go2/lab/walk"), "walk")["gaps"]
    assert gap.startswith("period_s: dt * decimation of base.yaml")


def legged_gym_config(**changes):
    config = {
        "policy_path": "{LEGGED_GYM_ROOT_DIR}/deploy/pre_train/motion.onnx",
        "kps": spread(40, 150),
        "kds": spread(2, 4),
        "default_angles": spread(-0.3, 0.3),
        "ang_vel_scale": 0.25,
        "dof_pos_scale": 0.9,
        "dof_vel_scale": 0.05,
        "action_scale": 0.25,
        "cmd_scale": [2.0, 2.0, 0.25],
        "num_actions": 12,
        "num_obs": 47,
    } | changes
    write_yaml("gym/deploy/configs/robot.yaml", config)
    write_network("gym/deploy/pre_train/motion.onnx", config["num_obs"])
    return config


def legged_gym_rule(config, ids):
    def rule(moments):
        action, pose = np.zeros(12), config["default_angles"]
        for counter, now in enumerate(moments, start=1):
            angle = math.tau * (counter * 0.02 % 0.8) / 0.8
            parts = [now.gyro * config["ang_vel_scale"], now.gravity, COMMAND * config["cmd_scale"]]
            parts += [(now.q[ids] - pose) * config["dof_pos_scale"], now.dq[ids] * config["dof_vel_scale"]]
            parts += [action, [math.sin(angle), math.cos(angle)]]
            action = now.action
            columns = [list(pose + action * config["action_scale"]), config["kps"], config["kds"]]
            held = [config.get(f"arm_waist_{key}", []) for key in ("target", "kps", "kds")]
            every = ids + config.get("arm_waist_joint2motor_idx", [])
            motors = by_motor(every, *(own + rest for own, rest in zip(columns, held, strict=True)))
            yield np.concatenate(parts)[: config["num_obs"]], motors

    return rule


def test_legged_gym_on_the_robot_holds_the_arms():
    legs, arms = [*range(6, 12), *range(6)], list(range(28, 11, -1))
    config = legged_gym_config(
        control_dt=0.02,
        leg_joint2motor_idx=legs,
        arm_waist_joint2motor_idx=arms,
        arm_waist_kps=spread(20, 300, 17),
        arm_waist_kds=spread(1, 3, 17),
        arm_waist_target=spread(-0.2, 0.2, 17),
        max_cmd=[0.8, 0.5, 1.57],
    )
    result = assert_follows(legged_gym_rule(config, legs), "gym/deploy/configs/robot.yaml", robot=G1)
    assert result["contract"]["facts"]["command_ranges"] == [[-0.8, 0.8], [-0.5, 0.5], [-1.57, 1.57]]


def test_legged_gym_in_mujoco_takes_its_order_from_the_model_and_asks_for_a_changed_scripts_terms():
    model = "{LEGGED_GYM_ROOT_DIR}/scene.xml"
    config = legged_gym_config(simulation_dt=0.002, control_decimation=10, xml_path=model, num_obs=45)
    result = import_policy(Path("gym/deploy/configs"), "walk", "go2")
    assert [gap.partition(":")[0] for gap in result["gaps"]] == ["observations", "joints"]
    legs = "".join(
        "".join(f'<body><joint name="{leg}_{part}_joint"/>' for part in ("hip", "thigh", "calf"))
        + "</body>" * 3
        for leg in ("RL", "FR", "FL", "RR")
    )
    Path("gym/scene.xml").write_text('<mujoco><include file="go2.xml"/><worldbody/></mujoco>')
    Path("gym/go2.xml").write_text(
        f'<mujoco><worldbody><body><joint type="free"/>{legs}</body></worldbody></mujoco>'
    )
    offered = result["gaps"][0].split()[-1]
    assert_follows(legged_gym_rule(config, [9, 10, 11, *range(9)]), "gym/deploy/configs", offered)


POSE = np.array([0.1 * ("L_hip" in joint) + 0.8 * ("thigh" in joint) for joint in GO2_MOTORS])
KP = np.array([30.0, 20.0, 40.0] * 4)
SCALE = np.array([0.125, 1.0, 1.0] * 4)


def manager_rule(ids, history, most=np.inf, most_target=np.inf, by_frame=False):
    """Isaac Lab's and mjlab's: clip, scale, then each term's past, oldest first, from the first sample."""

    def rule(moments):
        last, frames = np.zeros(12), []
        for now in moments:
            frame = [np.clip(now.gyro, -1, 2) * 0.25, COMMAND, (now.q - POSE)[ids], now.dq[ids] * 0.05, last]
            frames = [*(frames or [frame] * history)[1:], frame]
            last = np.clip(now.action, -most, most)
            targets = np.clip(POSE[ids] + last * SCALE[ids], -most_target, most_target)
            rows = frames if by_frame else zip(*frames, strict=True)
            seen = np.concatenate([part for row in rows for part in row])
            yield seen, by_motor(ids, targets, KP[ids], np.full(12, 0.5))

    return rule


def isaac_env(**more_terms):
    def term(func, scale=None, clip=None, **params):
        return {"func": f"isaaclab.envs.mdp:{func}", "params": params, "scale": scale, "clip": clip}

    everything = {"name": "robot", "joint_names": None, "joint_ids": slice(None)}
    actuators = {
        "legs": {"joint_names_expr": [".*_hip_joint", ".*_thigh_joint"], "damping": 0.5},
        "knees": {
            "joint_names_expr": [".*_calf_joint"],
            "stiffness": {".*_joint": 40.0},
            "damping": {".*": 0.5},
        },
    }
    actuators["legs"]["stiffness"] = {".*hip.*": 30.0, ".*thigh.*": 20.0}
    start = {"joint_pos": {".*L_hip_joint": 0.1, ".*_thigh_joint": 0.8}}
    action = {"class_type": "isaaclab.envs.mdp:JointPositionAction", "joint_names": [".*"], "offset": 0.0}
    ranges = {"lin_vel_x": (-1.0, 1.0), "lin_vel_y": (-0.5, 0.5), "ang_vel_z": (-1.0, 1.0)}
    policy = {
        "history_length": 2,
        "enable_corruption": True,
        "gyro": term("base_ang_vel", 0.25, (-1.0, 2.0)),
        "command": term("generated_commands", command_name="base_velocity"),
        "joint_pos": term("joint_pos_rel", asset_cfg=everything),
        "joint_vel": term("joint_vel_rel", 0.05),
        "actions": term("last_action"),
        "height_scan": None,
    }
    return {
        "sim": {"dt": 0.005},
        "decimation": 4,
        "scene": {"num_envs": 4096, "robot": {"init_state": start, "actuators": actuators}},
        "observations": {"policy": policy | {name: term(name) for name in more_terms}},
        "actions": {"joint_pos": action | {"scale": {".*_hip_joint": 0.125}, "use_default_offset": True}},
        "commands": {"base_velocity": {"ranges": ranges}},
    }


def test_isaac_labs_env_asks_only_for_the_joint_order():
    write_yaml("run/params/env.yaml", isaac_env())
    write_yaml("run/params/agent.yaml", {"clip_actions": 2.0})
    write_network("run/exported/policy.onnx", 84)
    (gap,) = import_policy(Path("run"), "walk", "go2")["gaps"]
    assert gap.startswith("joints:")
    assert_follows(manager_rule(ISAAC_MOTORS, 2, most=2.0), "run", "joints=isaac")


def test_isaac_labs_env_that_names_its_orders_needs_nothing():
    env, ids = isaac_env(), list(range(11, -1, -1))
    order = {"joint_names": GO2_MOTORS[::-1], "preserve_order": True}
    env["actions"]["joint_pos"] |= order
    for name in ("joint_pos", "joint_vel"):
        env["observations"]["policy"][name]["params"] = {"asset_cfg": order}
    write_yaml("run/env.yaml", env)
    assert_follows(manager_rule(ids, 2), "run")


def test_isaac_labs_terms_lay_out_their_own_histories_where_the_group_has_none():
    env = isaac_env()
    group = env["observations"]["policy"] | {"history_length": None, "flatten_history_dim": True}
    for term in filter(lambda part: isinstance(part, dict), group.values()):
        term |= {"history_length": 3, "flatten_history_dim": False}
    write_yaml("run/env.yaml", env | {"observations": {"policy": group}})
    assert_follows(manager_rule(ISAAC_MOTORS, 3, by_frame=True), "run", "joints=isaac")


def test_isaac_labs_term_that_numbers_its_joints_asks_for_their_names():
    env = isaac_env()
    env["observations"]["policy"]["joint_vel"]["params"] = {"asset_cfg": {"joint_ids": ISAAC_MOTORS}}
    (gap,) = import_policy(write_yaml("env.yaml", env), "walk", "go2", ["joints=isaac"])["gaps"]
    assert gap.startswith("terms.joint_vel.joints:")


def test_a_height_scan_is_unmeasurable_and_an_unknown_term_is_refused():
    result = import_policy(
        write_yaml("env.yaml", isaac_env(height_scan=True)), "walk", "go2", ["joints=isaac"]
    )
    assert result["unmeasurable"] == {"height_scan": "the terrain's heights"}
    assert result["gaps"] == ["terms.height_scan.size: how many values it has"]
    with pytest.raises(UserError, match="sees 'foot_forces', which srb-real cannot compute"):
        import_policy(write_yaml("env.yaml", isaac_env(foot_forces=True)), "other", "go2")


def test_isaac_labs_descriptors_take_the_gains_that_they_lack_from_the_env():
    names, pose = [GO2_MOTORS[motor] for motor in ISAAC_MOTORS], POSE[ISAAC_MOTORS].tolist()

    def term(name, size, scale=None, clip=None, **more):
        return {
            "name": name,
            "shape": [size],
            "overloads": {"scale": scale, "clip": clip, "history_length": 3},
        } | more

    action = {"full_path": "isaaclab.JointPositionAction", "joint_names": names, "offset": pose, "clip": None}
    robot = {"joint_names": names, "default_joint_pos": pose, "default_joint_stiffness": [0.0] * 12}
    terms = [term("base_ang_vel", 3, 0.25, [-1, 2]), term("generated_commands", 3)]
    terms += [term("joint_pos_rel", 12, joint_names=names, joint_pos_offsets=pose)]
    terms += [term("joint_vel_rel", 12, 0.05, joint_names=names), term("last_action", 12)]
    write_yaml(
        "run/io_descriptors/IO_descriptors.yaml",
        {
            "actions": [action | {"scale": [SCALE[ISAAC_MOTORS].tolist()] * 2}],
            "articulations": {"robot": robot},
            "observations": {"policy": terms},
            "scene": {"dt": 0.02, "physics_dt": 0.005},
        },
    )
    write_yaml("run/params/env.yaml", isaac_env())
    write_network("run/exported/policy.onnx", 126)
    assert_follows(manager_rule(ISAAC_MOTORS, 3), "run")


def test_the_real_descriptors_give_a_contract_and_name_the_missing_gains():
    result = import_policy(sample("isaaclab-io"), "walk", "anymal_d")
    contract, gaps = result["contract"], dict(gap.split(": ", 1) for gap in result["gaps"])
    assert [leaf["shape"][0] for leaf in contract["observations"]] == [3, 3, 3, 3, 12, 12, 12]
    assert (contract["period_s"], contract["actions"][0]["scale"]) == (0.02, [0.5] * 12)
    assert list(gaps) == ["robot", "stiffness", "damping"]
    assert "missing for LF_HAA, LH_HAA" in gaps["stiffness"]
    with pytest.raises(UserError, match="the go2 has no LF_HAA"):
        import_policy(sample("isaaclab-io"), "other", "go2")


def test_the_real_direct_env_names_body_velocity_and_runs_by_the_manuals_declaration():
    result = import_policy(sample("go2-getup"), "walk", "go2")
    assert result["unmeasurable"] == {"base_lin_vel": "body velocity"}
    assert {"observations", "joints", "history", "action_clip"} <= yaml.safe_load(result["form"]).keys()
    manual = (Path(__file__).parents[1] / "docs" / "importing.md").read_text()
    Path("declarations").mkdir()
    Path("declarations/walk.yaml").write_text(re.search(r"(# declarations/.*?)```", manual, re.DOTALL)[1])

    def rule(moments):
        ids, pose = ISAAC_MOTORS, np.repeat([0, 0.9, -1.8], 4)
        last, frames = np.zeros(12), [np.zeros(45)] * 5
        for now in moments:
            frame = [now.velocity, now.gyro, now.gravity, now.q[ids] - pose, now.dq[ids] * 0.1, last]
            frames, action = [*frames[1:], np.concatenate(frame)], np.clip(now.action, -3, 3)
            targets, last = pose + 0.5 * (0.8 * action + 0.2 * last), action
            yield np.concatenate(frames), by_motor(ids, targets, np.full(12, 20), np.full(12, 1.5))

    assert_follows(rule, sample("go2-getup"))
    assert "velocity" not in yaml.safe_load(Path("specs/walk.yaml").read_text())


MJLAB_MOTORS = [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]


def mjlab_metadata(**more):
    def listed(values):
        return ",".join(f"{value:.3f}" for value in values[MJLAB_MOTORS])

    return {
        "joint_names": ",".join(GO2_MOTORS[motor] for motor in MJLAB_MOTORS),
        "joint_stiffness": listed(KP),
        "joint_damping": listed(np.full(12, 0.5)),
        "default_joint_pos": listed(POSE),
        "action_scale": listed(SCALE),
        "command_names": "twist",
        "observation_names": "base_ang_vel,command,joint_pos,joint_vel,actions",
    } | more


def test_mjlabs_newer_metadata_lacks_only_the_period():
    metadata = mjlab_metadata(
        observation_terms_scale="0.250;0.250;0.250,1.000,1.000,0.050,1.000",
        observation_terms_clip="-1.000;2.000" + ",-inf;inf" * 4,
        observation_terms_history_length="2.000,2.000,2.000,2.000,2.000",
    )
    network = write_network("policy.onnx", 84, metadata=metadata)
    assert yaml.safe_load(import_policy(network, "walk", "go2")["form"]) == {"period_s": None}
    assert_follows(manager_rule(MJLAB_MOTORS, 2), network, "period_s=0.02")


@pytest.mark.parametrize("no", ["0.000", "False"])
def test_mjlabs_histories_that_are_not_flattened_go_by_frame(no):
    metadata = mjlab_metadata(
        observation_terms_scale="0.250,1.000,1.000,0.050,1.000",
        observation_terms_clip="-1.000;2.000" + ",-inf;inf" * 4,
        observation_terms_history_length="2,2,2,2,2",
        observation_terms_flatten_history_dim=",".join([no] * 5),
    )
    network = write_network("policy.onnx", 84, metadata=metadata)
    assert_follows(manager_rule(MJLAB_MOTORS, 2, by_frame=True), network, "period_s=0.02")


def test_mjlabs_run_gives_the_clips_and_the_orders_that_its_metadata_lacks():
    ids = list(range(11, -1, -1))
    scale = ",".join(map(str, SCALE[ids]))
    write_network("run/run.onnx", 42, metadata=mjlab_metadata(action_scale=scale))
    joints = {"params": {"asset_cfg": {"joint_names": GO2_MOTORS[::-1], "preserve_order": True}}}
    terms = {"base_ang_vel": {"scale": 0.25, "clip": (-1, 2)}, "joint_pos": joints}
    action = {"actuator_names": GO2_MOTORS[::-1], "preserve_order": True, "clip": {".*": (-1.5, 1.5)}}
    env = {
        "decimation": 4,
        "sim": {"mujoco": {"timestep": 0.005}},
        "observations": {"actor": {"terms": terms | {"joint_vel": joints | {"scale": 0.05}}}},
        "actions": {"joint_pos": action},
    }
    write_yaml("run/params/env.yaml", env)
    write_yaml("run/params/agent.yaml", {"clip_actions": 2.0})
    assert assert_follows(manager_rule(ids, 1, most=2.0, most_target=1.5), "run")["notes"] == []


def test_mjlabs_older_metadata_takes_the_rest_from_the_runs_env():
    write_network("run/run.onnx", 42, metadata=mjlab_metadata())
    assert list(yaml.safe_load(import_policy(Path("run"), "walk", "go2")["form"])) == [
        "observation_scale",
        "period_s",
    ]
    terms = {"base_ang_vel": {"scale": 0.25, "clip": (-1, 2)}, "joint_vel": {"scale": 0.05}, "actions": {}}
    env = {
        "decimation": 4,
        "sim": {"mujoco": {"timestep": 0.005}},
        "observations": {"actor": {"terms": terms}},
    }
    write_yaml("run/params/env.yaml", env)
    assert_follows(manager_rule(MJLAB_MOTORS, 1), "run")


def test_the_real_metadata_alone_asks_and_then_agrees_with_its_deploy_file():
    Path("policy.onnx").write_bytes((sample("go2-mjlab") / "policy.onnx").read_bytes())
    form = yaml.safe_load(import_policy(Path("policy.onnx"), "alone", "go2")["form"])
    assert form == {"observation_scale": None, "period_s": None, "terms": {"phase": {"period_s": None}}}
    words = ["observation_scale=1", "period_s=0.02", "terms.phase.period_s=0.6", "terms.phase.first_step=2"]
    alone = import_policy(Path("policy.onnx"), "alone", "go2", words)["contract"]
    whole = import_policy(sample("go2-mjlab"), "whole", "go2")["contract"]
    assert (alone["observations"], alone["actions"]) == (whole["observations"], whole["actions"])


def test_a_description_is_held_against_the_networks_own_metadata():
    folder = own_policy()
    write_network(folder / "policy.onnx", metadata=mjlab_metadata())
    with pytest.raises(UserError, match="trained with FL_thigh_joint as joint 1, and not FR_hip_joint"):
        import_policy(folder, "walk", "go2")
    notes = import_policy(folder, "walk", "go2", ["joints=model"])["notes"]
    assert "policy.onnx was trained with a stiffness of 30 for FL_hip_joint, and not 25." in notes


@pytest.mark.parametrize("order", ["oldest_first", "newest_first"])
@pytest.mark.parametrize("layout", ["term", "frame"])
@pytest.mark.parametrize("fill", ["first", "zero"])
def test_a_contract_of_ones_own(order, layout, fill):
    folder = own_policy(
        observations=["joint_pos", "last_action"],
        terms={"joint_pos": {"scale": 2, "clip": [-1, 4]}},
        default_pose=0.5,
        action_clip=[-2, 2],
        target_clip=[0.2, 5],
        action_blend=0.6,
        blend_with="command",
        **{"history": 2, "history_order": order, "history_layout": layout, "history_fill": fill},
    )
    write_network(folder / "policy.onnx", 48)

    def rule(moments):
        last, before, targets = np.zeros(12), None, 0.5
        for now in moments:
            frame = np.array([np.clip(now.q[ISAAC_MOTORS] * 2, -1, 4), last])
            before = frame * (fill == "first") if before is None else before
            seen = np.stack(
                [before, frame] if order == "oldest_first" else [frame, before], int(layout == "term")
            )
            before, last = frame, np.clip(now.action, -2, 2)
            targets = 0.6 * np.clip(0.5 + 0.25 * last, 0.2, 5) + 0.4 * targets
            yield seen.ravel(), by_motor(ISAAC_MOTORS, targets, np.full(12, 25), np.full(12, 0.5))

    assert_follows(rule, folder)


def test_joints_that_the_policy_leaves_alone_are_asked_for():
    folder = own_policy(joints=list(range(12)), default_pose=0.1, observations=TERMS)
    (gap,) = import_policy(folder, "walk", "g1")["gaps"]
    assert gap.startswith("held_joints:")
    assert "missing for waist_yaw_joint" in gap
    held = import_policy(folder, "walk", "g1", ["held_joints=standing"])["contract"]["facts"]["held_joints"]
    assert list(held) == list(G1.joints[12:])
    assert held["left_elbow_joint"] == {"position": 0.97, "stiffness": 40.0, "damping": 10.0}
