<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="srb" is_default_profile="true">
    <rtps>
      <!-- Fast DDS 3 announces a new node before it listens, drops a peer's quick answer, and then waits
           3 s for the next. A flow controller moves the announcement to another thread, and so later. -->
      <builtin>
        <flow_controller_name>srb_discovery</flow_controller_name>
      </builtin>
      <flow_controller_descriptor_list>
        <flow_controller_descriptor>
          <name>srb_discovery</name>
          <scheduler>FIFO</scheduler>
        </flow_controller_descriptor>
      </flow_controller_descriptor_list>
      <!-- It also looks up every type that it does not know, which can fail and hide a topic.
           ROS 2 matches by type name, so our nodes neither ask for types nor offer them. -->
      <propertiesPolicy>
        <properties>
          <property>
            <name>fastdds.type_propagation</name>
            <value>disabled</value>
          </property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>
</profiles>
