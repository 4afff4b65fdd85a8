# shoal_add_layer(FOLDER [USES layer...]) makes the object library of one layer, and adds its objects to `shoal`.
#
# The target is named for the folder: backend/cpu gives shoal_backend_cpu. USES lists the layers whose headers it may
# include, and the `layers` test holds it to that. A folder with a CMakeLists.txt lists its own sources and libraries
# there; otherwise every .cpp file below it is a source.
function(shoal_add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  string(MAKE_C_IDENTIFIER shoal_${folder} layer)
  add_library(${layer} OBJECT)
  target_link_libraries(${layer} PRIVATE shoal_build_settings)
  set_target_properties(${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ${SHOAL_UNITY_BUILD}
                                            UNITY_BUILD_BATCH_SIZE 16)
  target_sources(shoal PRIVATE $<TARGET_OBJECTS:${layer}>)
  list(JOIN arg_USES , uses)
  set_property(GLOBAL APPEND PROPERTY SHOAL_LAYERS ${folder}=${uses})

  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${layer} PRIVATE ${sources})
  endif()
endfunction()

# shoal_link(LAYER LIBRARY...) lets a layer use other people's libraries, and links them into `shoal`.
function(shoal_link layer)
  target_link_libraries(${layer} PRIVATE ${ARGN})
  target_link_libraries(shoal PRIVATE ${ARGN})
endfunction()

# shoal_load_later(LAYER SOURCE MACRO LIBRARY) adds a source that opens LIBRARY at run time. MACRO gives it the name that
# the linker would have recorded.
function(shoal_load_later layer source macro library)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" soname "${headers}")
  target_sources(${layer} PRIVATE ${source})
  target_compile_definitions(${layer} PRIVATE ${macro}="${CMAKE_MATCH_1}")
  shoal_link(${layer} ${CMAKE_DL_LIBS})
endfunction()
