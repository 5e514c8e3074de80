"""One message with the cause and the way out; no traceback, no motion and nothing left behind."""

import os
import shutil
from pathlib import Path

import pytest

from srb.checkpoints.loader import load_model
from srb.settings.errors import UserError
from srb.settings.shipped import SHIPPED
from srb.tasks.waypoint import waypoint_contract
from tests.support.run import srb, write_onnx

W = "waypoint_navigation"
CASES = [
    ("real_agent gen -e waypoint_navigaton", 2, f"Did you mean '{W}'"),
    (f"real_agent gen -e {W} --hardware ros_cmdvel", 2, "Did you mean 'ros_cmd_vel'"),
    (f"real_agent gen -e {W} --hardware ros_cmd_vel dummy", 2, "both claim"),
    (f"real_agent gen -e {W} env.robto=leo_rover", 2, "Did you mean 'robot'"),
    (f"real_agent gen -e {W} env.robot=spot", 2, "'leo_rover'"),
    (f"real_agent gen -e {W} --chek", 2, "--check"),
    ("real_agent zero -e nothing -y", 2, "Give one of excavation"),
    (f"real_agent zero -e {W} -y hardware.ros_cmd_vel.topik=/a", 2, "Did you mean 'topic'"),
    (f"real_agent zero -e {W} -y hardware.ros_cmd_vel.topic=a-b", 2, "not a ROS name"),
    (f"real_agent zero -e {W} -y env.agent_rate=0.02", 2, "srb real_agent gen"),
    (f"real_agent zero -e {W} -y --profile leo", 2, "leo_rover"),
    (f"real_agent zero -e {W} -y --transport rclpy", 2, "tf2_msgs"),
    (f"real_agent zero -e {W} -y --duration nan", 2, "--duration"),
    (
        f"real_agent rand -e {W} -y hardware.ros_cmd_vel.topic=/nobody safety.connect_timeout_s=0.2",
        2,
        "nothing subscribes to it",
    ),
    (f"real_agent eval -e {W} -y", 2, "--model"),
    (f"real_agent train -e {W} -y", 2, "Give --algo"),
    (f"real_agent eval -e {W} -y --model absent.onnx", 2, "No model 'absent.onnx'"),
    (f"real_agent eval -e {W} -y --model wide.onnx", 2, "[1, 5], but the env needs [1, 4]"),
    ("real_agent validate --spec absent.yaml -y", 4, "Available: excavation, "),
    (f"real_agent validate --spec {W} -y --checkpoint wide.onnx", 4, "[1, 5]"),
    (f"real_agent validate --spec {W} -y --episode 1", 4, "--episodes"),
    (f"real_agent rehearse --spec {W} twin.delay=1", 4, "Did you mean 'delay_s'"),
    ("real_agent rebuild-summary .", 4, "has no episodes.jsonl"),
    ("real_agent replay-twin --session . --save r.rrd", 4, "has no episodes.jsonl"),
    (f"agent train -e {W} agent.learning_rat=1", 2, "Did you mean 'learning_rate'"),
    (f"agent train -e {W} --algo ppo", 2, "sb3_ppo"),
]


@pytest.mark.parametrize(("command", "code", "hint"), CASES)
def test_commands(rover, command, code, hint):
    write_onnx(Path("wide.onnx"), inputs=5)
    done = srb(*command.split())
    assert (done.returncode, done.stdout, done.stderr.count("Error:")) == (code, "", 1)
    assert hint in done.stderr
    assert rover.commands() == []
    assert [path.name for path in Path().iterdir()] == ["wide.onnx"]


@pytest.mark.parametrize(
    ("name", "value"), [("RMW_IMPLEMENTATION", "rmw_absent_cpp"), ("ROS_DOMAIN_ID", "robot")]
)
def test_ros_variables(name, value):
    done = srb("real_agent", "doctor", "-e", W, env=os.environ | {name: value})
    assert done.returncode == 2
    assert f"Error: {name} is" in done.stderr


@pytest.mark.parametrize("batch", [(), (1,), ("batch",)])
def test_a_bare_onnx_may_have_any_batch_axis(batch):
    model = load_model(
        write_onnx(Path("p.onnx"), batch=batch), "waypoint_navigation", waypoint_contract(0.02)
    )
    assert model.source.act([1.0, 2.0, 3.0, 4.0]) == [0.5, 0.25]


@pytest.mark.parametrize(
    ("shape", "message"), [({"action": (0, 0, 0)}, "robot/cmd_vel"), ({"extra_input": True}, "one of each")]
)
def test_a_bare_onnx_that_does_not_fit(shape, message):
    with pytest.raises(UserError, match=message):
        load_model(write_onnx(Path("p.onnx"), **shape), "waypoint_navigation", waypoint_contract(0.04))


def test_a_file_that_is_no_model():
    Path("p.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UserError, match="not an ONNX model"):
        load_model("p.onnx", "waypoint_navigation", waypoint_contract(0.04))


def test_an_artifact_refuses_another_contract_and_other_weights():
    shutil.copytree(SHIPPED / "models" / W, "mine")
    with pytest.raises(UserError, match=r"period_s is 0\.04 for the policy and 0\.02 for the env"):
        load_model("mine/policy.onnx", "waypoint_navigation", waypoint_contract(0.02))
    write_onnx(Path("mine/policy.onnx"))
    with pytest.raises(UserError, match=r"is not the file that artifact\.json describes"):
        load_model("mine", "waypoint_navigation", waypoint_contract(0.04))
