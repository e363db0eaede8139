# A nodding laser that looks at furniture. docs/parameters.md lists all parameters.
# `spatial-context run --params` reads this file too.

/**/segmentation_node:
  ros__parameters:
    preset: room

/**/discovery_node:
  ros__parameters:
    memory: auto

/**/ccs_node:
  ros__parameters:
    bank: auto
