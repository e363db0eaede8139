"""From single views to surfels that are grouped as most views agree."""
