"""Standard ROS messages as arrays and back. Only their fields are used, so no ROS is needed."""
