# The RGB-D camera on a SCITOS's pan-tilt head. tf must lead from its optical frame to odom.

/**:
  ros__parameters:
    # Unlike map, it never jumps, so objects keep their ids when the localiser corrects itself.
    fixed_frame: odom

/**/segmentation_node:
  ros__parameters:
    preset: desk
