find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json unit_test_framework)
find_package(fmt REQUIRED CONFIG)

file(GLOB common CONFIGURE_DEPENDS common/*.cpp)
add_library(test_common OBJECT ${common})
target_include_directories(test_common PUBLIC . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(test_common PUBLIC shoal::shoal Boost::unit_test_framework Boost::json fmt::fmt)
# Tests spend their time inside the library, so they are compiled for build speed.
target_compile_options(test_common PUBLIC -O0 -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(test_common PUBLIC
  SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  SHOAL_BINARY_DIR="${PROJECT_BINARY_DIR}"
  SHOAL_REFERENCE_DIR="${SHOAL_REFERENCE_DIR}")
target_precompile_headers(test_common PRIVATE <algorithm> <cmath> <functional> <map> <memory> <random> <span> <string>
                          <vector> <boost/test/unit_test.hpp>)
set_source_files_properties(common/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# Each folder is one test program, test_FOLDER. A folder's CMakeLists.txt may add to it.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders common CMakeLists.txt)
if(NOT SHOAL_WITH_OPENCL)
  list(REMOVE_ITEM folders opencl)
endif()
if(NOT SHOAL_BUILD_EXAMPLES) # these run the examples' programs
  list(REMOVE_ITEM folders cli inference)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE test_common)
    target_precompile_headers(test_${folder} REUSE_FROM test_common)
    add_test(NAME ${folder} COMMAND test_${folder} --report_level=short)
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
