file(GLOB sources CONFIGURE_DEPENDS *.cpp native/*.cpp)
target_sources(shoal_backend_cpu PRIVATE ${sources} simd/baseline.cpp)

# The kernels are compiled once for each instruction set, and only they may use it.
set(kernel_options -O2 -fno-math-errno -fno-trapping-math)
set_source_files_properties(simd/baseline.cpp TARGET_DIRECTORY shoal_backend_cpu
                            PROPERTIES COMPILE_OPTIONS "${kernel_options}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|aarch64|arm64")
  pkg_check_modules(SLEEF REQUIRED sleef)
  target_include_directories(shoal_backend_cpu SYSTEM PRIVATE ${SLEEF_INCLUDE_DIRS})
  shoal_link(shoal_backend_cpu ${SLEEF_LINK_LIBRARIES})
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
  target_include_directories(shoal_backend_cpu SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
  target_sources(shoal_backend_cpu PRIVATE simd/avx2.cpp simd/avx512.cpp)
  list(APPEND kernel_options -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  set_source_files_properties(simd/avx2.cpp TARGET_DIRECTORY shoal_backend_cpu
                              PROPERTIES COMPILE_OPTIONS "${kernel_options}")
  list(APPEND kernel_options -mavx512f -mavx512dq -mavx512bw -mavx512vl)
  set_source_files_properties(simd/avx512.cpp TARGET_DIRECTORY shoal_backend_cpu
                              PROPERTIES COMPILE_OPTIONS "${kernel_options}")
endif()
