# python3 is looked up when the test runs, so that a virtual environment with ArviZ can come first on the path.
if(SHOAL_BUILD_EXAMPLES AND SHOAL_WITH_NETCDF)
  foreach(check manual arviz)
    add_test(NAME study_${check} COMMAND env python3 ${CMAKE_CURRENT_SOURCE_DIR}/run_study.py ${check}
                                         $<TARGET_FILE_DIR:measles>)
    set_tests_properties(study_${check} PROPERTIES SKIP_RETURN_CODE 77 LABELS "slow;ci")
  endforeach()
endif()
