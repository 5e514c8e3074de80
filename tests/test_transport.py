"""One suite for both transports, each against a peer process on the other."""

import os
import re
import sys
from contextlib import closing
from xml.etree import ElementTree

import pytest
from cyclonedds.core import DDSException
from cyclonedds.idl._typesupport.DDS.XTypes import TK_BYTE, TK_INT8, TK_UINT8
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader

from srb.settings.errors import UserError
from srb.transport import isolation
from srb.transport.bus import Bus
from srb.transport.cyclone_transport import configuration
from srb.transport.cyclone_types import dds_topic, standard_struct, tf_struct
from srb.transport.fastdds_profile import PROFILE_VARIABLES, our_profile
from srb.transport.messages import LITTLE_ENDIAN, append_string, decode_imu, decode_twist, encode_twist
from srb.transport.network import Network
from srb.transport.seam import Endpoint, Topic
from srb.transport.tf_message import Layouts, encode_tf
from tests.support import ros
from tests.support.run import PATIENT, until

TWISTS = Topic("/a/twist", ros.TWIST, depth=10)


@pytest.fixture(params=[("rclpy", "cyclone"), ("cyclone", "rclpy")], ids=lambda pair: pair[0])
def pair(request, peers):
    with closing(Bus("test", request.param[0])) as bus:
        yield bus, peers(request.param[1])


def test_writes_reach_the_peer(pair):
    bus, peer = pair
    peer.subscribe(TWISTS.name, ros.TWIST)
    writer = bus.writer(TWISTS)
    until(lambda: writer.matched() and peer.publishers(TWISTS.name))
    until(lambda: writer.write(encode_twist((0.25, -0.5))) or peer.received(TWISTS.name))
    writer.flush(1.0)
    assert peer.received(TWISTS.name)[0] == ros.twist(0.25, -0.5)


@pytest.mark.parametrize("reliable", [True, False])
def test_a_best_effort_reader_hears_any_publisher(pair, reliable):
    bus, peer = pair
    reader = bus.reader(Topic("/imu", ros.IMU, reliable=False))
    assert reader.take() == []
    peer.publish("/imu", ros.imu(rate=(1, 2, 3)), reliable=reliable)
    (data,) = until(lambda: reader.wait(0.5) or reader.take())
    assert decode_imu(data).angular_velocity == (1, 2, 3)
    assert reader.matched()


def test_a_listener_gets_what_was_latched_before_it(pair):
    bus, peer = pair
    peer.publish("/latched", ros.twist(1.0, 2.0), rate_hz=0, latched=True)
    heard = []
    bus.listen(Topic("/latched", ros.TWIST, latched=True), heard.append)
    assert decode_twist(until(lambda: heard)[0]) == (1.0, 2.0)


def test_discovery_shows_type_and_qos_and_who_has_left(pair):
    bus, peer = pair
    peer.subscribe(TWISTS.name, ros.TWIST_STAMPED, latched=True)
    peer.publish("/b", ros.twist(0, 0), reliable=False)
    assert until(lambda: bus.endpoints(TWISTS)) == [Endpoint(False, ros.TWIST_STAMPED, True, True)]
    assert until(lambda: bus.endpoints(Topic("/b", ros.TWIST))) == [Endpoint(True, ros.TWIST, False, False)]
    peer.close()
    until(lambda: not bus.endpoints(TWISTS))


def test_tf_crosses_both_ways_between_cyclone_and_a_compiled_tf2_msgs(peers, tf2_env):
    link = ("world", "robot", ros.flat(1.0, 2.0, 0.5))
    peer = peers("rclpy", tf2_env)
    peer.publish("/tf", ros.tf(link))
    peer.subscribe("/tf_out", ros.TF)
    with closing(Bus("test")) as bus:
        data = until(bus.reader(Topic("/tf", ros.TF, reliable=False)).take)[0]
        assert Layouts().of(data).read_numbers(data)[2:] == link[2]
        writer = bus.writer(Topic("/tf_out", ros.TF))
        until(lambda: writer.write(encode_tf(4.0, [link])) or peer.received("/tf_out"))
        assert peer.received("/tf_out")[0] == ros.tf(link, stamp=(4, 0))
        bus.reader(TWISTS)
        assert bus.carriers == {"/tf": "cyclone", "/tf_out": "cyclone", TWISTS.name: "rclpy"}


def test_our_own_tf_type_is_the_standard_one():
    assert tf_struct().__idl__.get_type_id() == standard_struct(ros.TF).__idl__.get_type_id()


def test_a_mix_is_refused_under_a_middleware_that_is_not_dds(monkeypatch):
    monkeypatch.setattr(
        "srb.transport.rclpy_transport.get_rmw_implementation_identifier", lambda: "rmw_zenoh_cpp"
    )
    with pytest.raises(UserError, match="cannot reach nodes on rmw_zenoh_cpp"):
        Bus("test").reader(Topic("/tf", ros.TF))


@pytest.mark.parametrize(
    "variables", [{}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_LOCALHOST_ONLY": "1"}]
)
def test_on_localhost_nothing_leads_cyclone_off_loopback(monkeypatch, variables):
    for name, value in (variables | {"CYCLONEDDS_URI": "file://wide.xml"}).items():
        monkeypatch.setenv(name, value)
    text = configuration(Network.from_environment(), "eth0")
    assert 'name="lo"' in text
    assert "eth0" not in text
    assert "wide.xml" not in text


def test_on_a_subnet_the_profiles_interface_and_the_users_settings_count(monkeypatch):
    monkeypatch.setenv("CYCLONEDDS_URI", "file://robot.xml")
    text = configuration(Network(0, "SUBNET", ()), 'eth"0')
    assert text.startswith("file://robot.xml,")
    assert 'name="eth&quot;0"' in text


def test_the_users_own_multicast_setting_comes_after_ours_and_so_holds(monkeypatch):
    monkeypatch.setenv("CYCLONEDDS_URI", "file://robot.xml")
    before, after = configuration(Network(0, "SUBNET", (), short_lease=True), None).split("file://robot.xml")
    assert ("AllowMulticast" in before, "AllowMulticast" in after) == (True, False)


def test_isolation_avoids_a_robots_domain_and_restores_the_environment(monkeypatch, rover):
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    before, robots = dict(os.environ), int(os.environ["ROS_DOMAIN_ID"])
    assert robots in isolation.busy_domains()
    with pytest.raises(UserError, match="is in use"), isolation.isolated(robots):
        pass
    with isolation.isolated():
        network = Network.from_environment()
    assert (network.discovery, network.peers) == ("LOCALHOST", ())
    assert network.domain not in (0, robots)
    assert dict(os.environ) == before


def test_running_a_policy_imports_no_simulator_and_no_torch(rover, start):
    code = (
        "import sys; from srb.workflows.drive import *"
        "; options = RobotOptions(sys.argv[1:], yes=True); name = 'waypoint_navigation'"
        "; assert drive('eval', name, options, RunOptions(duration_s=0.2), name)['exit_code'] == 0"
        "; print(sorted({'gymnasium', 'mujoco', 'torch', 'rerun', 'scipy', 'srb.sim'} & sys.modules.keys()))"
    )
    assert start(sys.executable, "-c", code, *PATIENT).communicate()[0] == "[]\n"


def test_discovery_lists_topics_and_names_the_node_where_it_can(pair):
    bus, peer = pair
    peer.subscribe(TWISTS.name, ros.TWIST)
    with closing(Bus("other", bus.choice)) as other:
        other.listen(Topic("/b", ros.TWIST), print)
        until(lambda: {"/b", TWISTS.name} <= set(bus.transport(TWISTS).topics()))
        name = "/srb/other" if bus.choice == "rclpy" else ""
        until(lambda: [one.node for one in bus.endpoints(Topic("/b", ros.TWIST))] == [name])
        assert until(lambda: bus.endpoints(TWISTS))[0].node == ""


@pytest.mark.parametrize("transport", ["rclpy", "cyclone"])
def test_a_subscriber_with_a_deadline_or_a_lease_is_told_apart_since_it_does_not_hear_us(transport):
    demands = [Policy.Deadline(10**8), Policy.Liveliness.Automatic(10**8)]
    with closing(Bus("test", transport)) as bus, closing(Bus("robot", "cyclone")) as robot:
        writer, participant = bus.writer(TWISTS), robot.transport(TWISTS)._participant
        readers = [DataReader(participant, dds_topic(participant, TWISTS), Qos(one)) for one in demands]
        until(lambda: sum(one.has_deadline for one in bus.endpoints(TWISTS)) == len(readers))
        assert not writer.matched()


@pytest.mark.parametrize("transport", ["rclpy", "cyclone"])
def test_a_wait_whose_time_has_passed_returns(transport):
    with closing(Bus("test", transport)) as bus:
        (reader := bus.reader(TWISTS)).wait(-0.001)
        assert reader.take() == []


def test_no_type_that_we_announce_has_the_8_bit_integers_that_crash_cyclone_0_10():
    for name in ("sensor_msgs/msg/Image", "sensor_msgs/msg/PointCloud2", "std_msgs/msg/Int8"):
        announced = repr(standard_struct(name).__idl__.get_type_mapping())
        kinds = set(map(int, re.findall(r"TypeIdentifier\[Union\]\((\d+),", announced)))
        assert TK_BYTE in kinds
        assert not kinds & {TK_INT8, TK_UINT8}


@pytest.mark.parametrize(("version", "variable"), [(3, PROFILE_VARIABLES[0]), (2, PROFILE_VARIABLES[1])])
def test_each_version_of_fast_dds_gets_its_own_profile_with_the_short_lease(version, variable, monkeypatch):
    monkeypatch.setattr("srb.transport.fastdds_profile._version_2_is_loaded", lambda: version == 2)
    with our_profile(short_lease=True):
        assert os.environ.keys() & PROFILE_VARIABLES == {variable}
        profile = ElementTree.parse(os.environ[variable])
    assert profile.findtext(".//{*}builtin/*/{*}leaseDuration/{*}sec") == "1"
    assert (profile.find(".//{*}flow_controller_name") is None) == (version == 2)
    assert not os.environ.keys() & PROFILE_VARIABLES


def test_cyclone_drops_a_message_past_its_limit_and_hears_the_next():
    topic = Topic("/big", "std_msgs/msg/String", depth=2)
    with closing(Bus("test", "cyclone")) as bus:
        reader, writer = bus.reader(topic), bus.writer(topic)
        with pytest.raises(DDSException):
            writer.write(append_string(LITTLE_ENDIAN, "a" * 2**26))
        writer.write(small := append_string(LITTLE_ENDIAN, "abc"))
        assert until(reader.take) == [small]
