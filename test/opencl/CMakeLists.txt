add_dependencies(test_opencl shoal_tool)
# Keeps the example out of the cache of whoever runs the tests.
set(own_cache SHOAL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

find_program(CLINFO clinfo)
find_package(Python3 COMPONENTS Interpreter)
if(CLINFO AND Python3_FOUND)
  add_test(NAME opencl_clinfo COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare_with_clinfo.py
                                      $<TARGET_FILE:shoal_tool> ${CLINFO})
endif()
if(TARGET opencl_kernel)
  add_test(NAME opencl_example COMMAND opencl_kernel)
  set_tests_properties(opencl_example PROPERTIES ENVIRONMENT "${own_cache}"
                                                 PASS_REGULAR_EXPRESSION "27 takes 111 steps.*results are the same")
endif()

add_test(NAME opencl_selftest COMMAND shoal_tool selftest)
add_test(NAME opencl_sizes COMMAND test_opencl --run_test=device_backend/every_size*)
set_tests_properties(opencl_sizes PROPERTIES LABELS slow)

# PoCL takes these limits from the environment, so each needs a process of its own.
if(TARGET local_level AND Python3_FOUND)
  add_test(NAME opencl_small_devices COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/small_devices.py
                                             $<TARGET_FILE:local_level> ${PROJECT_SOURCE_DIR}/examples/data/nile.csv)
endif()

if(TARGET local_level AND Python3_FOUND)
  find_package(OpenCL REQUIRED)
  add_library(other_devices MODULE other_devices.cpp)
  target_include_directories(other_devices SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  target_link_libraries(other_devices PRIVATE ${CMAKE_DL_LIBS})
  foreach(part Quick Slow)
    string(TOLOWER opencl_other_devices_${part} name)
    add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/other_devices.py ${part})
    set_tests_properties(${name} PROPERTIES
                         ENVIRONMENT "BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PRELOAD=$<TARGET_FILE:other_devices>")
  endforeach()
  set_tests_properties(opencl_other_devices_slow PROPERTIES LABELS slow)
endif()

if(TARGET other_devices)
  foreach(name rusticl intel)
    add_test(NAME opencl_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/other_implementations.sh ${name}
                                         ${PROJECT_BINARY_DIR} $<TARGET_FILE:other_devices>)
  endforeach()
  set_tests_properties(opencl_rusticl PROPERTIES LABELS "slow;ci")
  set_tests_properties(opencl_intel PROPERTIES LABELS slow)
endif()

# Oclgrind reports a race on standard error, and goes on.
find_program(OCLGRIND oclgrind)
if(OCLGRIND)
  add_test(NAME opencl_races COMMAND ${OCLGRIND} --data-races --uniform-writes --max-errors 5 $<TARGET_FILE:test_opencl>
                                     --run_test=device_backend/small*,the_residual*,the_other*)
  add_test(NAME opencl_tiny_filters COMMAND ${OCLGRIND} --data-races --uniform-writes --max-errors 5
                                            $<TARGET_FILE:test_backend> --run_test=tiny_filters)
  set_tests_properties(opencl_races opencl_tiny_filters PROPERTIES LABELS "slow;ci" TIMEOUT 600
                       FAIL_REGULAR_EXPRESSION "data race;Invalid;divergence;OCLGRIND")
endif()
