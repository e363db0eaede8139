<?xml version="1.0" encoding="UTF-8"?>
<!--
  For a driver that publishes large clouds best-effort: shared memory that holds several of
  them, and UDP as before, for rviz on another machine. Start the driver and the nodes with

      export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/this/file

  On Humble, ROS_LOCALHOST_ONLY does not confine a profile's own UDP: there, remove it below.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
