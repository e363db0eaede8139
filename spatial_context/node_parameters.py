"""The parameters that nodes have beside those of their stage. No ROS is needed to read them."""

from dataclasses import dataclass

from spatial_context.parameters import Parameters, parameter

AUTOMATIC = "auto"
TEMPORARY = "temporary"


@dataclass(frozen=True, kw_only=True)
class FrameParameters(Parameters):
    fixed_frame: str = parameter(
        "",
        "The upright tf frame of all output. Empty: chosen from tf, or the input's own without tf.",
        live=False,
    )
    transform_timeout: float = parameter(
        0.5, "How long a message is held for its transform.", unit="s", bounds=(0.0, 10.0)
    )


@dataclass(frozen=True, kw_only=True)
class MemoryParameters(Parameters):
    memory: str = parameter(
        AUTOMATIC,
        "The file of categories. `auto`: `$ROS_HOME/spatial_context/NAMESPACE/memory.sqlite`."
        " `temporary`: nothing is kept.",
        live=False,
    )


@dataclass(frozen=True, kw_only=True)
class BankParameters(Parameters):
    bank: str = parameter(
        AUTOMATIC,
        "The knowledge bank. `auto`: `$ROS_HOME/spatial_context/NAMESPACE/bank.sqlite`."
        " `temporary`: nothing is kept.",
        live=False,
    )
