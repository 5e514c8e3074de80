<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS 3 looks up every type that it meets and does not know, and can fail on that, which logs
     errors and can keep a topic from being found. ROS 2 matches by type name, so our nodes neither ask for types nor offer them. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="srb" is_default_profile="true">
    <rtps>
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
