if(SHOAL_WITH_OPENCL)
  add_test(NAME compiler_on_opencl COMMAND test_compiler --report_level=short)
  set_tests_properties(compiler_on_opencl PROPERTIES LABELS "slow;ci" ENVIRONMENT SHOAL_SLOW_TESTS=1)
endif()
