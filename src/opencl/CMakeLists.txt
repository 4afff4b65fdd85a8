find_package(OpenCL REQUIRED)
find_path(OPENCL_HPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS} REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(shoal_opencl PRIVATE ${sources})
target_include_directories(shoal_opencl SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS} ${OPENCL_HPP_INCLUDE_DIR})
shoal_link(shoal_opencl ${OpenCL_LIBRARIES})
