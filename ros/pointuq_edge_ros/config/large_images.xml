<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS gives each process 512 kB of shared memory to send through, which is less than one image.
     Name this file in FASTRTPS_DEFAULT_PROFILES_FILE for the camera's driver and for the node.

     It declares no network transport. ROS would keep one beside its own, and ROS_LOCALHOST_ONLY would not hold. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <!-- For when ROS keeps to this machine, and so switches the built-in transports off. -->
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <!-- The built-in shared memory is twice this. On Humble it is chosen before the one above. -->
      <sendSocketBufferSize>16777216</sendSocketBufferSize>
      <userTransports>
        <transport_id>shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
