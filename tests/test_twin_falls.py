"""The Go2's twin as it falls, and as its factory controller gets it up."""

import numpy as np
import pytest

from srb.settings.errors import UserError
from srb.settings.model import parse
from srb.sim.twin import legged_twin, settled, twin_defaults
from srb.sim.wire import TwinSettings
from srb.tasks.recovery import TERRAINS, recovery_contract
from srb.transport import unitree_api
from srb.transport.unitree_api import SPORT, Request
from tests.support.legged import legged_contract
from tests.test_legged_twin import Controller


def sport(go2, api):
    responses = go2.bus.reader(SPORT.responses)
    go2.bus.writer(SPORT.requests).write(unitree_api.encode_request(Request(7, api)))
    go2.run(0.03)
    return unitree_api.decode_response(responses.take()[-1]).code


def stands(go2):
    return go2.world.plant.pose[2] > 0.27 and go2.world.plant.down[2] < -0.99


def test_only_the_recovery_task_starts_fallen():
    assert twin_defaults(recovery_contract("go2", 0.02)) == {"fallen": True}
    assert twin_defaults(legged_contract()) == {}


@pytest.mark.parametrize("terrain", TERRAINS)
def test_a_fall_depends_on_its_seed_and_has_settled(terrain):
    go2, starts = Controller("go2", released=False, fallen=True, terrain=terrain), []
    plant = go2.world.plant
    for seed in (1, 2, 1):
        go2.twin.stage(seed)
        starts.append([*plant.pose, *plant.angles])
        go2.run(0.2)
        assert plant.pose[:3] == pytest.approx(starts[-1][:3], abs=0.03)
    assert starts[0] == starts[2] != starts[1]


def test_a_walker_starts_on_top_of_the_terrain():
    go2 = Controller("go2", terrain="slope")
    height_m = go2.world.plant.pose[2]
    go2.run(0.5)
    assert 0.7 < height_m - 0.2 < go2.world.plant.pose[2] < height_m


def test_a_moving_support_shows_on_the_accelerometer():
    go2 = Controller("go2", released=False, terrain="moving")
    go2.run(1.0)
    first, second = (np.array([go2.run(0.5).accelerometer for _ in range(2)]) for _ in range(2))
    assert np.linalg.norm(first - second) == pytest.approx(2 * 0.1 * np.pi**2, rel=0.15)


def test_the_factory_controller_gets_up_unheard_and_lies_down_again():
    go2 = Controller("go2", released=False, fallen=True, seed=4)
    assert go2.world.plant.down[2] > 0.5
    assert sport(go2, unitree_api.RECOVERY_STAND) == 0
    heard = go2.bus.reader(go2.codec.command_topic)
    go2.run(5.0)
    assert stands(go2)
    assert not heard.take()
    assert sport(go2, unitree_api.STAND_DOWN) == 0
    assert go2.run(2.0).positions == pytest.approx(go2.robot.lying_pose, abs=0.5)
    assert heard.take()


def test_a_released_factory_controller_lets_go_and_refuses_to_get_up():
    go2 = Controller("go2", released=False)
    sport(go2, unitree_api.RECOVERY_STAND)
    go2.run(2.5)
    assert stands(go2)
    go2.ask(unitree_api.RELEASE_MODE)
    assert sport(go2, unitree_api.RECOVERY_STAND) != 0
    go2.run(2.0)
    assert go2.world.plant.pose[2] < 0.15


def test_it_demonstrates_from_the_back_and_then_from_a_side():
    go2, lain, was_up = Controller("go2", released=False, demonstrates=True), [], True
    while len(lain) < 2 or not was_up:
        go2.run(0.1)
        if was_up and go2.world.plant.down[2] > -0.75:
            lain.append(int(np.argmax(go2.world.plant.down)))
            was_up = False
        was_up |= stands(go2)
        assert go2.twin.wire.time_s < 40
    assert lain == [2, 1]


def test_a_knock_comes_once_in_each_scene_and_only_after_a_policy_drives():
    go2 = Controller("go2", knock_over_s=0.3)
    for seed in (0, 1):
        go2.world.set_down(go2.robot.standing_pose)
        go2.twin.stage(seed)
        go2.stand()
        go2.fidget(10)
        assert stands(go2)
        go2.fidget(60)
        assert go2.world.plant.down[2] > -0.3
        assert not go2.world.plant.data.xfrc_applied.any()


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        (legged_twin("g1"), {"fallen": True}, "only for a quadruped"),
        (legged_twin("go2"), {"knock_over_s": [1], "hung": True}, "not hung"),
        (legged_twin("go2"), {"terrain": "moon"}, "stairs"),
        (legged_twin("go2"), {"knock_over_s": -1}, "knock_over_s"),
        (
            legged_twin("go2"),
            {"terrain": "pipes", "randomisation": {"terrain_difficulty": [0, 1]}},
            "Use twin",
        ),
        ("waypoint_navigation", {"demonstrates": True}, "only for a legged"),
    ],
)
def test_settings_that_cannot_work_are_refused(task, given, message):
    with pytest.raises(UserError, match=message):
        settled(task, parse(TwinSettings, given, "Overrides", "twin"))
