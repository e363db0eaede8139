"""The camera and the laser with their noise, and the robot that publishes their messages."""
