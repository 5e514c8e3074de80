from hypothesis import given
from hypothesis import strategies as st

from srb.transport import messages
from srb.transport.tf_message import Layouts, encode_tf
from tests.support import ros

numbers = st.floats(allow_nan=False)
names = st.text(st.characters(exclude_characters="\0/", codec="utf-8"), max_size=12)
links = st.lists(st.tuples(names, names, st.tuples(*[numbers] * 7)), max_size=4)
triples = st.tuples(numbers, numbers, numbers)


@given(links, links, st.booleans())
def test_tf_decodes_in_both_byte_orders_whatever_came_before(earlier, sent, little):
    layouts = Layouts()
    layouts.of(ros.serialize(ros.tf(*earlier)))
    data = ros.serialize(ros.tf(*sent, stamp=(7, 9)), little)
    layout = layouts.of(data)
    assert layout.frames == [link[:2] for link in sent]
    assert layout.read_numbers(data) == tuple(value for link in sent for value in (7, 9, *link[2]))
    assert layouts.of(data) is layout


def test_frames_of_equal_length_are_told_apart():
    layouts = Layouts()
    for child in ("robot", "rover", "robot"):
        assert layouts.of(ros.serialize(ros.tf(("/world", child, ros.flat(0, 0))))).frames == [
            ("world", child)
        ]


@given(links)
def test_tf_encodes_as_rosbags_does(sent):
    assert encode_tf(7.5, sent) == ros.serialize(ros.tf(*sent, stamp=(7, 500_000_000)))


@given(numbers, numbers, names, st.booleans())
def test_twists_agree_with_rosbags(linear, angular, frame, little):
    plain = ros.twist(linear, angular)
    stamped = ros.make("geometry_msgs/TwistStamped", ros.header(frame, (3, 250_000_000)), plain)
    ours = messages.encode_twist((linear, angular), messages.header(0.0, frame))
    assert messages.encode_twist((linear, angular)) == ros.serialize(plain)
    assert messages.restamp(ours, 3.25) == ros.serialize(stamped)
    assert messages.decode_twist(ros.serialize(plain, little)) == (linear, angular)
    assert messages.decode_twist(ros.serialize(stamped, little), stamped=True) == (linear, angular)


@given(triples, triples, names, st.booleans())
def test_imu_agrees_with_rosbags(rate, force, frame, little):
    theirs = ros.imu((0.0, 0.6, 0.0, 0.8), rate, force, frame, (3, 0))
    ours = messages.Imu(3.0, (0.0, 0.6, 0.0, 0.8), rate, force)
    assert messages.decode_imu(ros.serialize(theirs, little)) == ours
    assert messages.encode_imu(ours, frame) == ros.serialize(theirs)


def test_an_imu_may_say_that_it_has_no_orientation():
    message = ros.imu()
    message.orientation_covariance = message.orientation_covariance - 1
    assert messages.decode_imu(ros.serialize(message)).orientation == ()
