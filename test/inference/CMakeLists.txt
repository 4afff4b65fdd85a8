# These tests run the examples' programs.
add_dependencies(test_inference local_level sir)

set(cases nile_by_default calibration)
if(SHOAL_WITH_OPENCL)
  list(APPEND cases nile_on_opencl_in_single_precision)
endif()
if(EXISTS ${SHOAL_REFERENCE_DIR}/expected)
  list(APPEND cases smoothing_volatility volatility_by_default)
endif()
foreach(case IN LISTS cases)
  add_test(NAME inference_${case} COMMAND test_inference --run_test=slow/${case} --log_level=message)
  set_tests_properties(inference_${case} PROPERTIES LABELS "slow;ci")
endforeach()

# python3 is looked up when the test runs, so that a virtual environment with ArviZ can come first on the path.
foreach(check commands arviz chromium kill tutorial)
  add_test(NAME inference_${check} COMMAND env python3 ${CMAKE_CURRENT_SOURCE_DIR}/run_commands.py ${check}
                                           $<TARGET_FILE_DIR:local_level> ${SHOAL_REFERENCE_DIR})
  set_tests_properties(inference_${check} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(inference_arviz inference_chromium inference_kill PROPERTIES LABELS "slow;ci")
set_tests_properties(inference_tutorial PROPERTIES LABELS slow)
if(NOT SHOAL_WITH_NETCDF)
  set_tests_properties(inference_arviz inference_tutorial PROPERTIES DISABLED ON)
endif()
