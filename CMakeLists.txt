cmake_minimum_required(VERSION 3.16)
project(spatial_context)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs vision_msgs)

# Some releases export NumPy's include folder, which CMake refuses if it lies in the source
# tree, as it does with a virtual environment there.
set(converters ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${converters})
  get_property(includes TARGET ${converters} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  set_property(TARGET ${converters} PROPERTY INTERFACE_INCLUDE_DIRECTORIES
    "$<BUILD_INTERFACE:${includes}>")
endif()

# The generated messages are already installed as the Python package spatial_context, and
# ament_python_install_package can run only once for a name. So the sources go in beside them.
install(DIRECTORY spatial_context/ DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
  PATTERN "__pycache__" EXCLUDE
  PATTERN "*.pyc" EXCLUDE
  PATTERN "*.nbi" EXCLUDE
  PATTERN "*.nbc" EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

# The messages are compiled for this very Python, but a #! line cannot hold a space.
set(INTERPRETER "${Python3_EXECUTABLE}")
if(INTERPRETER MATCHES " ")
  set(INTERPRETER "/usr/bin/env python3")
endif()

function(install_executable name MODULE ARGUMENTS)
  set(script "${PROJECT_BINARY_DIR}/executables/${name}")
  configure_file(resource/executable.py.in "${script}" @ONLY)
  foreach(destination lib/${PROJECT_NAME} ${ARGN})
    install(PROGRAMS "${script}" DESTINATION ${destination})
  endforeach()
endfunction()

install_executable(spatial-context cli.main "" bin)
foreach(node assembler_node segmentation_node appearance_node discovery_node ccs_node map_node
    player_node simulator_node)
  install_executable(${node} nodes.entry "\"${node}\"")
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
