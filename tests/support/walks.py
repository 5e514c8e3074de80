"""A legged robot's run on hardware, written straight to a log."""

import json
import math

from srb.contract import ActionTerm, Contract, Leaf
from srb.contract.geometry import compose, from_roll_pitch_yaw, planar
from srb.tasks.legged import COMMAND, JOINT_TARGETS
from srb.tasks.legged_robots import LEGGED_ROBOTS
from tests.support.runs import written_run

PERIOD_S = 0.02
UNMEASURED = {"check": "unmeasured", "level": "warning", "topic": "body_velocity", "problem": "no speed"}


def contract_of(robot):
    """The policy's order of joints is not the motors'."""
    count = len(robot.joints)
    term = ActionTerm(
        name=JOINT_TARGETS,
        kind="position",
        channels=robot.isaac_joints,
        units=("rad",) * count,
        scale=(0.25,) * count,
    )
    return Contract(
        period_s=PERIOD_S,
        observations=(Leaf(name=COMMAND, shape=(3,), unit="m/s", scale=(2.0,)),),
        actions=(term,),
        facts={"robot": robot.name, "start_pose": dict(zip(robot.joints, robot.standing_pose, strict=True))},
    )


def written_walk(
    name="go2", episodes=1, *, measured=True, heading=0.0, falls_at_s=math.inf, lame=None, header=()
):
    """3 s at 0.4 m/s, told to go at 0.5. The last episode may fall, and a `lame` joint bends from 1 s on."""
    robot = LEGGED_ROBOTS[name]
    facts = {
        "contract": contract_of(robot).model_dump(mode="json"),
        "findings": [] if measured else [UNMEASURED],
    }
    folder = written_run([True] * episodes, header=facts | dict(header), velocity=[0.5, 0, 0])
    first, *_, last = map(json.loads, (folder / "episodes.jsonl").read_text().splitlines())
    standing = dict(zip(robot.joints, robot.standing_pose, strict=True))
    targets = [standing[joint] for joint in robot.isaac_joints]

    def scene(ep, t):
        roll = 2.0 * max(0.0, t - falls_at_s) if ep == episodes - 1 else 0.0
        place = (1 + 0.4 * t, 0.0, 5.0) if measured else (0.0,) * 3
        pose = compose(planar(0, 0, heading), (*place, *from_roll_pitch_yaw(roll, 0, 0)[3:]))
        joints = [angle + 0.5 * (joint == lame and t > 1) for joint, angle in standing.items()]
        return {"ep": ep, "obs": [1.0, 0.0, 0.0], "poses": {"robot": pose}, "joints": joints}

    records = [first]
    for ep in range(episodes):
        records.append({"event": "episode_start", **scene(ep, 0.0)})
        for step in range(150):
            t = (step + 1) * PERIOD_S
            times = {"step": step, "sent_at": t - PERIOD_S, "t": t, "rew": 1.0}
            records.append(times | dict.fromkeys(("act", "wanted", "sent"), targets) | scene(ep, t))
        success = ep < episodes - 1 or falls_at_s > 3
        result = {"success": success, "term_reason": "time_limit_truncation", "ep_metrics": {}}
        records.append({"event": "episode_end", "ep": ep, **result})
    (folder / "episodes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in [*records, last]))
    return folder
