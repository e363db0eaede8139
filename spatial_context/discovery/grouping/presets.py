"""Why a scan that has parts gave no object."""

from spatial_context.geometry import Parts


def emptiness_notes(parts: Parts) -> tuple[str, ...]:
    """A sentence like those of `Parts.notes`. Segmentation explains a scan without parts."""
    if not len(parts):
        return ()
    if not parts.supports:
        return (
            "No objects, and no level surface: neither a floor nor a table is in view. If one is,"
            " up is wrong: check tf, the poses or --up.",
        )
    if parts.preset == "desk" and all(support.floor for support in parts.supports):
        return (
            "No objects, and no table: only the floor is in view, and the preset desk reports"
            " things on tables. Try the preset all.",
        )
    wider = "" if parts.preset == "all" else "the preset all, "
    return (
        f"No objects: none of the scan's {len(parts)} surface patches belongs to a likely thing."
        f" If things are in view, try {wider}a nearer or denser scan, or a lower min_objectness.",
    )
