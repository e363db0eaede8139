"""Files, bags and sensor messages, as the types that the stages take. Nothing here needs ROS."""
