"""Where a view lies in the map: after drift, after a jump, and in an unknown frame."""
