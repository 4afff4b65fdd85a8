add_executable(write_samples write_samples.cpp)
target_link_libraries(write_samples PRIVATE shoal::shoal)
target_compile_definitions(write_samples PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# python3 is looked up when the test runs, so that a virtual environment with ArviZ can come first on the path.
foreach(program arviz chromium)
  add_test(NAME io_${program} COMMAND env python3 ${CMAKE_CURRENT_SOURCE_DIR}/open_elsewhere.py ${program}
                                      $<TARGET_FILE:write_samples>)
  set_tests_properties(io_${program} PROPERTIES LABELS "slow;ci" SKIP_RETURN_CODE 77)
endforeach()
if(NOT SHOAL_WITH_NETCDF)
  set_tests_properties(io_arviz PROPERTIES DISABLED ON)
endif()

# fuzz_csv.sh builds and runs it. The target lets the linters see it.
add_library(fuzz_csv OBJECT EXCLUDE_FROM_ALL fuzz_csv.cpp)
target_link_libraries(fuzz_csv PRIVATE shoal::shoal)
