import math
import time
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from srb.contract import Leaf
from srb.contract.geometry import compose, from_roll_pitch_yaw
from srb.hardware.height_grid import HeightGrid
from srb.settings.errors import UserError
from srb.transport.bus import Bus
from tests.support import ros
from tests.support.adapter_cases import CASES, GRID, LOOKING_DOWN
from tests.support.bench import Bench, contract_of
from tests.support.run import until

DEPTH, INFO, CAMERA = "/camera/depth/image_rect_raw", "/camera/camera_info", "camera_depth_optical_frame"
HEIGHTS, MASK = "proprio_dyn/heightmap", "proprio_dyn/heightmap_valid_mask"
FLAT = CASES["ros_depth_heightmap"]


def mapper(grid=GRID, **settings):
    shape = (grid.get("ny", 16), grid.get("nx", 16))
    contract = contract_of({HEIGHTS: shape, MASK: shape}, heightmap=grid)
    return Bench(contract, ["ros_depth_heightmap", "ros_cmd_vel"], ros_depth_heightmap=settings)


def test_a_cell_is_the_median_of_its_points():
    x, y, z = np.random.default_rng(0).uniform((0.2, -0.5, -1), (1.2, 0.5, 1), (900, 3)).T
    heights = HeightGrid(ny=12, nx=8, lateral_offset_m=0.1, dead_zone_m=0.42).medians(x, y, z)
    for (row, column), height in np.ndenumerate(heights):
        ours = z[((x - 0.3) // 0.05 == row) & ((y + 0.1) // 0.05 == column) & (x >= 0.42)]
        assert height == pytest.approx(np.median(ours) if len(ours) else math.nan, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(("dtype", "encoding", "unit"), [("<f4", "32FC1", 1), (">u2", "16UC1", 1000)])
def test_a_tilted_camera_sees_a_slope_where_it_is(dtype, encoding, unit):
    pose = compose((0.1, 0.05, 0.9, 0, 0, 0, 1), from_roll_pitch_yaw(math.radians(-150), 0.0, -math.pi / 2))
    rows, columns = np.indices((480, 640))
    rays = np.stack([(columns - 319.5) / 400, (rows - 239.5) / 400, np.ones(rows.shape)], axis=-1)
    normal = np.array([-0.1, 0.2, 1.0])  # Of the ground: z = 0.1 x - 0.2 y.
    depth = -(normal @ pose[:3]) / (Rotation.from_quat(pose[3:]).apply(rays.reshape(-1, 3)) @ normal)
    image = ros.image((depth.reshape(480, 640) * unit).astype(dtype), encoding, CAMERA, padding=8)
    bench = mapper({})
    bench.tick(
        {"/tf": ros.tf(("base_link", CAMERA, pose)), INFO: ros.camera_info(480, 640, 400), DEPTH: image}
    )
    x, y = 0.325 + 0.05 * np.arange(16)[:, None], -0.375 + 0.05 * np.arange(16)
    assert bench.rig.arrays()[HEIGHTS] == pytest.approx(0.1 * x - 0.2 * y, abs=3e-3)


def test_the_wrist_fills_only_holes_and_an_empty_cell_is_marked():
    bench = mapper(wrist_depth_topic="/wrist", wrist_camera_info_topic="/lens", wrist_camera_frame=CAMERA)
    main, wrist = np.full((24, 32), 0.75, "f4"), np.full((24, 32), 0.5, "f4")
    main[:12], wrist[:12, :16] = math.nan, math.inf
    images = {DEPTH: ros.image(main, "32FC1"), "/wrist": ros.image(wrist, "32FC1")}
    bench.tick(FLAT.sends | images | {"/lens": FLAT.sends[INFO]})
    assert bench.rig.arrays()[HEIGHTS].tolist() == [[0.25, 2.0], [0.25, 0.5]]
    assert bench.rig.arrays()[MASK].tolist() == [[1, 0], [1, 1]]


def test_a_late_image_is_placed_where_the_camera_was():
    bench = mapper()
    bench.tick(FLAT.sends)
    stamps = []
    for height in (1.1, 1.2, 1.3):
        bench.tick({"/tf": ros.tf(("base_link", CAMERA, (0.4, 0, height, *LOOKING_DOWN[3:])))})
        stamps.append(bench.stamp)
    bench.tick({DEPTH: ros.image(np.full((24, 32), 750, "u2"), "16UC1", stamp=stamps[0])})
    assert bench.rig.arrays()[HEIGHTS] == pytest.approx(0.35)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({INFO: ros.camera_info(48, 64, 40)}, "describes a camera of 64×48"),
        ({INFO: ros.camera_info(24, 32, 0)}, "not calibrated"),
        ({DEPTH: ros.image(np.ones((24, 32), "u2"), "16UC1", "colour")}, "give camera_frame"),
        ({DEPTH: ros.image(np.zeros((24, 32), "u2"), "16UC1")}, "only 0% of its pixels"),
    ],
)
def test_a_depth_image_that_cannot_be_trusted_is_explained(changes, complaint):
    bench = mapper(min_valid_pixel_fraction=0.5)
    bench.tick(FLAT.sends | changes)
    assert complaint in bench.complaints()


@pytest.mark.parametrize("transport", ["auto", "rclpy"])
@pytest.mark.parametrize("reliable", [True, False])
def test_images_are_read_as_reliably_as_they_are_sent(peers, transport, reliable):
    case = CASES["ros_image"]
    ((topic, image),) = case.sends.items()
    peers("rclpy").publish(topic, image, reliable=reliable)
    with closing(Bus("test", transport)) as bus:
        camera = Bench(case.contract, case.hardware("ros_image"), bus).rig.adapters[0]

        def settled():
            ours = [end.reliable for end in bus.endpoints(camera.topics[0]) if not end.publishes]
            return camera.poll(time.monotonic()) and ours == [reliable]

        until(settled)
        assert bus.carriers[topic] == ("cyclone" if transport == "auto" else "rclpy")


def test_cameras_stack_by_name_with_colour_by_area_and_depth_by_nearest():
    topics = {"b_depth": "/depth", "a": "/colour"}
    bench = Bench(
        contract_of({"pixels": (2, 2, 4)}), ["ros_image", "ros_cmd_vel"], ros_image={"topics": topics}
    )
    colour = np.zeros((3, 3, 4), "u1")
    colour[1, 1] = (90, 0, 180, 255)
    depth = np.arange(16, dtype="u2").reshape(4, 4) * 1000
    bench.tick({"/colour": ros.image(colour, "bgra8", padding=3), "/depth": ros.image(depth, "16UC1")})
    pixels = bench.rig.arrays()["pixels"]
    assert (pixels[..., :3] == (20, 0, 10)).all()
    assert pixels[..., 3] == pytest.approx(np.array([[0, 2], [8, 10]]))


def test_a_grey_leaf_from_zero_to_one_gets_the_luma():
    leaf = Leaf(name="pixels", shape=(1, 1), unit="", low=0.0, high=1.0)
    bench = Bench(contract_of({"pixels": leaf}), ["ros_image", "ros_cmd_vel"])
    bench.tick({"/camera/image_raw": ros.image(np.full((4, 4, 3), (0, 255, 0), "u1"), "rgb8")})
    assert bench.rig.arrays()["pixels"] == pytest.approx(0.587, abs=0.002)


def test_shapes_that_the_cameras_cannot_give_are_refused():
    with pytest.raises(UserError, match="give 3 channels"):
        Bench(contract_of({"pixels": (3, 64, 64)}), ["ros_image", "ros_cmd_vel"])
    with pytest.raises(UserError, match=r"spec\.ny"):
        mapper(spec={"ny": 3})
