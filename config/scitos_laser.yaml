# A SCITOS's nodding laser. tf must lead from its frame, through the tilt joint, to odom.

/**:
  ros__parameters:
    fixed_frame: odom

/**/segmentation_node:
  ros__parameters:
    preset: room
