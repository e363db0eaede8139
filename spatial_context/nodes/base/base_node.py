"""What every node has: declared parameters, a log of faults, and a way to stop."""

from collections.abc import Callable
from contextlib import ExitStack

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from spatial_context.nodes.base.health import Health
from spatial_context.nodes.base.ros_parameters import NodeParameters


class BaseNode(Node):
    """What a subclass enters into ``stores`` is closed when the node has stopped."""

    def __init__(self, executable: str) -> None:
        super().__init__(executable, automatically_declare_parameters_from_overrides=True)
        self.stopping = False
        self.exit_status = 0
        self.stores = ExitStack()
        self.health = Health(self.get_logger())
        self.parameters = NodeParameters(self, executable, self.on_parameters)
        for mistake in self.parameters.mistakes:
            self.get_logger().error(mistake)
        if values := self.parameters.values():
            self.get_logger().info(", ".join(f"{name}={it!r}" for name, it in values.items()))

    def on_parameters(self) -> None:
        """Someone has set a parameter."""

    def every(self, seconds: float, call: Callable[[], None]) -> None:
        """On the steady clock, which runs on when a bag's clock stops."""
        self.create_timer(seconds, call, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def stop(self) -> None:
        self.stopping = True

    def close(self) -> None:
        self.stores.close()
