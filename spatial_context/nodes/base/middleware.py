"""Setting up Fast DDS so that large clouds arrive."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MEBIBYTE = 2**20

# Fast DDS 2 reads the first, and 3 the second.
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")
# Linux doubles it, which makes room for a whole 640x480 cloud.
_USEFUL_SOCKET_BUFFER = 4 * _MEBIBYTE
_LARGEST_SOCKET_BUFFER = 32 * _MEBIBYTE

_UDP_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>{size}</receiveBufferSize>
      {interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_messages" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
"""
_LOOPBACK = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"


def socket_buffer() -> int:
    """The bytes to ask of the kernel for a socket, or 0 if it allows too few for a cloud."""
    limit = _socket_limit()
    return min(limit, _LARGEST_SOCKET_BUFFER) if limit >= _USEFUL_SOCKET_BUFFER else 0


def why_clouds_are_lost() -> str:
    """The likely cause, and its remedy."""
    profile = "start the driver with FASTRTPS_DEFAULT_PROFILES_FILE=config/fastdds_large_clouds.xml"
    if socket_buffer():
        return f"they overflow the middleware's buffers: make the driver reliable, or {profile}"
    return (
        f"net.core.rmem_max is {_socket_limit()}, too small for a cloud: run `sudo sysctl -w"
        f" net.core.rmem_max={_LARGEST_SOCKET_BUFFER}` and launch again, or {profile}"
    )


def _socket_limit() -> int:
    return int(_SOCKET_LIMIT.read_text()) if _SOCKET_LIMIT.exists() else 0


@contextmanager
def large_message_profile(wanted: bool) -> Iterator[None]:
    """Have Fast DDS receive over UDP with a large buffer, unless the user has set it up.

    A driver's shared memory holds half a megabyte by default, so a best-effort one overwrites
    each cloud before it is read. A socket's buffer, though, is the receiver's to choose.
    """
    users_own = any(map(os.environ.get, (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")))
    size = socket_buffer()
    if not wanted or users_own or not size:
        yield
        return
    interfaces = _LOOPBACK if os.environ.get("ROS_LOCALHOST_ONLY") == "1" else ""
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as profile:
        profile.write(_UDP_PROFILE.format(size=size, interfaces=interfaces))
        profile.flush()
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, profile.name))
        yield
