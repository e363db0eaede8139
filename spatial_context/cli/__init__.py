"""The ``spatial-context`` command. Each subcommand converts, calls the library and writes."""

from spatial_context.process import use_robot_packages

use_robot_packages()
