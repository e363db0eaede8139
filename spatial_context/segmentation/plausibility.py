"""Notes on a scan that cannot be what it claims to be: a room, in metres."""

from spatial_context.geometry import Support
from spatial_context.segmentation.sampling.returns import Returns
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.supports import FLOOR_WARP

# Metres below a sensor, past which few are mounted: of the floor, and of every level surface.
DEEPEST_FLOOR, DEEPEST_SURFACE = 5.0, 2.2
SMALLEST_SPREAD = 0.03  # m
_SCALE_REMEDY = (
    "Check --depth-scale (5000 for TUM's files) or --unit; in a node, depth_scale or unit."
)


def scale_notes(
    returns: Returns, geometry: PatchGeometry, supports: tuple[Support, ...]
) -> tuple[str, ...]:
    if returns.spread < SMALLEST_SPREAD:
        size = f"the scan is only about {400 * returns.spread:.1f} cm across"
        return (f"Scale in doubt: {size}. {_SCALE_REMEDY}",)
    if geometry.viewpoint is None or not supports:
        return ()
    if abs(supports[0].height) < FLOOR_WARP:
        return ()  # The floor is where the pose has it.
    lowest, highest = (geometry.viewpoint[2] - supports[end].height for end in (0, -1))
    if highest > DEEPEST_SURFACE or (supports[0].floor and lowest > DEEPEST_FLOOR):
        depth = f"the floor or lowest surface is {lowest:.1f} m below the sensor"
        return (f"Scale in doubt: {depth}. {_SCALE_REMEDY}",)
    return ()


def no_surface_note(returns: Returns) -> str:
    """Why a scan has no parts."""
    total = len(returns.points)
    if not len(returns.probe):
        return (
            f"No readings: none of the scan's {total:,} points has one. Check that the sensor is"
            " uncovered, and that the scene is within its range."
        )
    return (
        f"No surfaces: the scan's readings are too few, too close together or too scattered, at"
        f" about {4 * returns.spread:.2g} m across. {_SCALE_REMEDY}"
    )
