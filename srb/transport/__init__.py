"""ROS 2 endpoints and message codecs."""
