find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(shoal_support PRIVATE ${sources} mpi/launcher.cpp)
target_include_directories(shoal_support SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

set(digest ${CMAKE_CURRENT_BINARY_DIR}/source_digest.inc)
file(GLOB_RECURSE digested CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/src/*.[ch]pp)
add_custom_command(OUTPUT ${digest} DEPENDS ${digested} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${digest}
                           -P ${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake)
add_custom_target(shoal_source_digest DEPENDS ${digest})
add_dependencies(shoal_support shoal_source_digest)
set_source_files_properties(version.cpp TARGET_DIRECTORY shoal_support PROPERTIES
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}
                            COMPILE_DEFINITIONS SHOAL_VERSION="${PROJECT_VERSION}")

if(SHOAL_WITH_MPI)
  pkg_check_modules(OPEN_MPI REQUIRED ompi-c)
  find_library(OPEN_MPI_LIBRARY mpi HINTS ${OPEN_MPI_LIBRARY_DIRS} REQUIRED)
  shoal_load_later(shoal_support mpi/open_mpi.cpp SHOAL_MPI_LIBRARY ${OPEN_MPI_LIBRARY})
  target_include_directories(shoal_support SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
else()
  target_sources(shoal_support PRIVATE mpi/absent.cpp)
endif()
