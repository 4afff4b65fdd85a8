# Code for one instruction set must not be shared with the rest of the library: see src/backend/cpu/simd/table.hpp.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_test(NAME cpu_kernels_are_private COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_NM} --defined-only --extern-only "$<FILTER:$<TARGET_OBJECTS:shoal_backend_cpu>,INCLUDE,simd/avx>")
  set_tests_properties(cpu_kernels_are_private PROPERTIES PASS_REGULAR_EXPRESSION "avx512_kernels"
                                                          FAIL_REGULAR_EXPRESSION " [TW] ")
endif()
