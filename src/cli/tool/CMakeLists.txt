# The `shoal` program: devices, selftest and cache.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(shoal_tool ${sources})
set_target_properties(shoal_tool PROPERTIES OUTPUT_NAME shoal UNITY_BUILD ${SHOAL_UNITY_BUILD})
target_link_libraries(shoal_tool PRIVATE shoal::shoal shoal_build_settings)
