"""Writing a ROS 2 bag without ROS, in the form that Humble and later can play."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags import interfaces
from rosbags.rosbag2 import Writer

from spatial_context.errors import InputError
from spatial_context.formats.bags.message_types import make_message, ros2_types

_UNLIMITED = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    1,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _UNLIMITED,
    _UNLIMITED,
    interfaces.QosLiveliness.AUTOMATIC,
    _UNLIMITED,
    False,
)


class BagWriter(ExitStack):
    """A new bag folder. It is complete once closed, also after an error or Ctrl-C.

    Attributes:
        make: Builds the messages that `write` takes.
    """

    def __init__(self, folder: Path) -> None:
        if folder.exists():
            raise InputError(f"{folder}: exists already, and a bag needs a new folder")
        super().__init__()
        self.make = make_message
        self._connections: dict[str, interfaces.Connection] = {}
        self._writer = Writer(folder, version=8)
        self._writer.open()
        self.callback(self._writer.close)

    def write(self, topic: str, stamp: int, message: Any) -> None:
        """``stamp`` is when it was received, in nanoseconds."""
        kind = message.__msgtype__
        if topic not in self._connections:
            offered = [_LATCHED] if topic == "/tf_static" else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=ros2_types(), offered_qos_profiles=offered
            )
        data = ros2_types().serialize_cdr(message, kind)
        self._writer.write(self._connections[topic], stamp, data)
