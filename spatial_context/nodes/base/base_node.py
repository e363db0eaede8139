"""What every node has: declared parameters, a log of faults, and a way to stop."""

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from spatial_context.nodes.base.declaring import NodeParameters
from spatial_context.nodes.base.health import Health


class BaseNode(Node):
    """``steady_clock`` is for timers: it runs on when a bag's clock stops."""

    def __init__(self, executable: str) -> None:
        super().__init__(executable, automatically_declare_parameters_from_overrides=True)
        self.stopping = False
        self.exit_status = 0
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.health = Health(self.get_logger())
        self.parameters = NodeParameters(self, executable, self.on_parameters)
        for mistake in self.parameters.mistakes:
            self.get_logger().error(mistake)
        if values := self.parameters.values():
            self.get_logger().info(", ".join(f"{name}={it!r}" for name, it in values.items()))

    def on_parameters(self) -> None:
        """Someone has set a parameter."""

    def stop(self) -> None:
        self.stopping = True

    def close(self) -> None:
        """Called once the node has stopped."""
