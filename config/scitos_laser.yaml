# A SCITOS's nodding laser. tf must lead from its frame, through the tilt joint, to map or odom.

/**/segmentation_node:
  ros__parameters:
    preset: room
