find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json program_options)
find_package(TBB REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
find_path(EIGEN_INCLUDE_DIR Eigen/Cholesky PATH_SUFFIXES eigen3 REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)

set(features SHOAL_WITH_MPI=$<BOOL:${SHOAL_WITH_MPI}> SHOAL_WITH_NETCDF=$<BOOL:${SHOAL_WITH_NETCDF}>
             SHOAL_WITH_OPENCL=$<BOOL:${SHOAL_WITH_OPENCL}>)

add_library(shoal)
add_library(shoal::shoal ALIAS shoal)
set_target_properties(shoal PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0.${PROJECT_VERSION_MINOR})
target_compile_features(shoal PUBLIC cxx_std_20)
target_compile_definitions(shoal PUBLIC ${features})
target_include_directories(shoal PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# What every layer is compiled with.
add_library(shoal_build_settings INTERFACE)
target_compile_features(shoal_build_settings INTERFACE cxx_std_20)
target_compile_definitions(shoal_build_settings INTERFACE ${features})
target_include_directories(shoal_build_settings INTERFACE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(shoal_build_settings SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR} ${KISSFFT_INCLUDE_DIR}
                                                                 ${EIGEN_INCLUDE_DIR})
target_compile_options(shoal_build_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${SHOAL_WERROR}>:-Werror> -fno-semantic-interposition
  -ffp-contract=off                                 # the graph alone decides where a multiply and an add fuse
  $<$<CONFIG:>:-O2>                                 # for a project that fetches shoal and names no build type
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>) # g++ takes the sources of a unity build for headers
target_link_libraries(shoal_build_settings INTERFACE Boost::json TBB::tbb fmt::fmt)
target_link_libraries(shoal PRIVATE Boost::json TBB::tbb fmt::fmt)

set(language support trace compiler distribution)
set(models ${language} data model)
shoal_add_layer(support)
shoal_add_layer(data USES support)
shoal_add_layer(trace USES support)
shoal_add_layer(compiler USES support trace)
shoal_add_layer(distribution USES support trace compiler)
shoal_add_layer(model USES ${language} data)
shoal_add_layer(backend/common USES ${language})
shoal_add_layer(backend/cpu USES ${language} backend/common)
shoal_add_layer(backend/distributed USES ${language} backend/common)
if(SHOAL_WITH_OPENCL)
  shoal_add_layer(opencl USES support)
  shoal_add_layer(backend/opencl USES ${language} backend/common opencl)
endif()
shoal_add_layer(backend USES ${language} opencl backend/common backend/cpu backend/distributed backend/opencl)
shoal_add_layer(engine USES ${models} backend/common backend)
shoal_add_layer(algorithm USES ${models} backend/common backend engine)
shoal_add_layer(io USES support data)
shoal_add_layer(command USES ${models} backend engine algorithm io)
shoal_add_layer(cli USES support model engine command)

# The host's share of a batch of thousands of filters runs in these files, and gains from vector instructions.
set_source_files_properties(trace/op.cpp compiler/prologue.cpp compiler/philox.cpp backend/opencl/storage.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

if(SHOAL_INSTALL OR SHOAL_BUILD_TESTS)
  add_subdirectory(cli/tool)
endif()
if(SHOAL_INSTALL)
  include(${PROJECT_SOURCE_DIR}/cmake/Install.cmake)
endif()
