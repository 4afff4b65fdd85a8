find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(shoal PRIVATE ${sources} mpi/launcher.cpp)
target_include_directories(shoal SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

set(digest ${CMAKE_CURRENT_BINARY_DIR}/source_digest.inc)
file(GLOB_RECURSE digested CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/src/*.[ch]pp)
add_custom_command(OUTPUT ${digest} DEPENDS ${digested} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${digest}
                           -P ${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake)
add_custom_target(shoal_source_digest DEPENDS ${digest})
add_dependencies(shoal shoal_source_digest)
set_source_files_properties(version.cpp TARGET_DIRECTORY shoal PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}
                            COMPILE_DEFINITIONS SHOAL_VERSION="${PROJECT_VERSION}")

target_compile_definitions(shoal PUBLIC SHOAL_WITH_MPI=$<BOOL:${SHOAL_WITH_MPI}>)
if(SHOAL_WITH_MPI)
  pkg_check_modules(OPEN_MPI REQUIRED ompi-c)
  find_library(OPEN_MPI_LIBRARY mpi HINTS ${OPEN_MPI_LIBRARY_DIRS} REQUIRED)
  shoal_load_later(mpi/open_mpi.cpp SHOAL_MPI_LIBRARY ${OPEN_MPI_LIBRARY})
  target_include_directories(shoal SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
else()
  target_sources(shoal PRIVATE mpi/absent.cpp)
endif()

# These spend their time on the disk, so they are compiled for build speed.
set_source_files_properties(checkpoint.cpp checkpoint_file.cpp checkpoint_lock.cpp whole_file.cpp mpi/launcher.cpp
                            TARGET_DIRECTORY shoal PROPERTIES COMPILE_OPTIONS -Og)
