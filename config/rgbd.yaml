# An RGB-D camera. docs/parameters.md lists all parameters.
# `spatial-context run --params` reads this file too.

/**/segmentation_node:
  ros__parameters:
    preset: all
    fixed_frame: ""
    transform_timeout: 0.5

/**/discovery_node:
  ros__parameters:
    memory: auto

/**/ccs_node:
  ros__parameters:
    bank: auto
    features: all
    inference: joint
