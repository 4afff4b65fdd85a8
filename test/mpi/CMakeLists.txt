if(NOT SHOAL_WITH_MPI)
  return()
endif()
find_program(MPIRUN NAMES mpirun.openmpi mpirun REQUIRED)
# There may be fewer cores than ranks, and CI runs as root. The ranks talk through shared memory alone.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
                OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_oob_tcp_if_include=lo
                PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
# Open MPI leaks from modules that it has unloaded, which no suppression can name.
list(APPEND environment ASAN_OPTIONS=detect_leaks=0)

# This program initialises MPI itself, and hands shoal communicators of 1 to 4 of its ranks.
add_executable(test_mpi ranks.cpp)
target_include_directories(test_mpi SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
target_link_libraries(test_mpi PRIVATE test_common ${OPEN_MPI_LIBRARY})
target_precompile_headers(test_mpi REUSE_FROM test_common)

function(add_mpi_test name labels)
  add_test(NAME mpi_${name} COMMAND ${ARGN})
  set_tests_properties(mpi_${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${labels}" TIMEOUT 600 PROCESSORS 2)
endfunction()

add_mpi_test(cpu "" ${MPIRUN} -n 4 $<TARGET_FILE:test_mpi> --run_test=!on_opencl)
if(SHOAL_WITH_OPENCL)
  add_mpi_test(opencl "slow;ci" ${MPIRUN} -n 4 $<TARGET_FILE:test_mpi> --run_test=on_opencl)
endif()
if(SHOAL_BUILD_EXAMPLES)
  set(commands env MPIRUN=${MPIRUN} BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} python3 ${CMAKE_CURRENT_SOURCE_DIR}/commands.py)
  add_mpi_test(commands "" ${commands} Quick)
  add_mpi_test(launchers "" env MPIRUN=${MPIRUN} BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
               python3 ${CMAKE_CURRENT_SOURCE_DIR}/launchers.py)
  add_mpi_test(fits "slow;ci" ${commands} Fits)
  if(SHOAL_WITH_OPENCL)
    add_mpi_test(opencl_commands "slow;ci" ${commands} OnOpenCL)
  endif()
endif()
