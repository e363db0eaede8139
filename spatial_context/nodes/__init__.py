"""The ROS 2 nodes. Each converts messages, calls the library and publishes."""
