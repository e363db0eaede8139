"""Starts a node, and stops it cleanly."""

import gc
import importlib
import os
import signal
from collections.abc import Callable

from spatial_context import process
from spatial_context.errors import InputError
from spatial_context.nodes.base.middleware import large_message_profile


def main(executable: str) -> int:
    """Run the node that this names, such as `ccs_node.CcsNode` for ``ccs_node``.

    The exit status 1 means that starting it again is of no use, and ends a launch.
    """
    # Nothing is lost while starting, and compiling kernels cannot be interrupted otherwise.
    _on_stop_signal(lambda: os._exit(0))
    process.tune()

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    try:
        with large_message_profile(executable == "segmentation_node"):
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            # A driver announces itself often at first, and then only every three seconds. So a
            # hidden node has DDS look for drivers while the slow imports run.
            hidden = rclpy.create_node(
                f"_spatial_context_{os.getpid()}",
                use_global_arguments=False,
                enable_rosout=False,
                start_parameter_services=False,
            )
            module = importlib.import_module(f"spatial_context.nodes.{executable}")
            node = getattr(module, executable.title().replace("_", ""))()
            hidden.destroy_node()
    except (InputError, OSError, RuntimeError) as error:
        rclpy.logging.get_logger(executable).fatal(str(error))
        return 1

    _on_stop_signal(node.stop)
    gc.freeze()  # A full collection over Numba's objects would stall a scan.
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not node.stopping:
        try:
            executor.spin_once()
        except Exception as error:  # Such as text in a message that is not UTF-8.
            node.health.fail(error)
    try:
        node.close()
    except InputError as error:  # A store that cannot be written.
        node.get_logger().error(str(error))
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    return int(node.exit_status)


def _on_stop_signal(action: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: action())
