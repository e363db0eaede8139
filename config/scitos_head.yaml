# The RGB-D camera on a SCITOS's pan-tilt head. tf must lead from its optical frame to map or odom.

/**/segmentation_node:
  ros__parameters:
    preset: all
