target_compile_definitions(shoal PUBLIC SHOAL_WITH_OPENCL=$<BOOL:${SHOAL_WITH_OPENCL}>)
if(NOT SHOAL_WITH_OPENCL)
  return()
endif()

find_package(OpenCL REQUIRED)
find_path(OPENCL_HPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS} REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(shoal PRIVATE ${sources})
target_include_directories(shoal SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS} ${OPENCL_HPP_INCLUDE_DIR})
target_link_libraries(shoal PRIVATE ${OpenCL_LIBRARIES})

set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
set(random123 features/openclfeatures.h features/compilerfeatures.h array.h philox.h)
list(TRANSFORM random123 PREPEND ${RANDOM123_INCLUDE_DIR}/Random123/)
set(shared weights.inl moments.inl schemes.inl)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/src/backend/)
shoal_embed(shoal numbers ${random123} ${PROJECT_SOURCE_DIR}/src/backend/series.inl ${kernels}/real.cl
            ${kernels}/division.cl ${kernels}/random.cl)
shoal_embed(shoal collectives ${shared} ${kernels}/layout.inl ${kernels}/collectives.cl ${kernels}/slice.cl ${kernels}/script.cl
            ${kernels}/blocks.cl ${kernels}/totals.cl ${kernels}/counts.cl)
shoal_embed(shoal advance ${kernels}/marking.cl ${kernels}/own_plans.cl ${kernels}/advance.cl)
shoal_embed(shoal scheme_parts ${kernels}/scheme_parts.cl ${kernels}/search.cl)
shoal_embed(shoal schemes ${kernels}/sections.cl ${kernels}/residuals.cl ${kernels}/points.cl ${kernels}/schemes.cl
            ${kernels}/resize.cl)
shoal_embed(shoal sift ${PROJECT_SOURCE_DIR}/src/backend/windows.inl ${kernels}/counts.cl ${kernels}/sift.cl)
foreach(name stage tile filter_work own_counts resident plan moments copy known_answers particle)
  shoal_embed(shoal ${name} ${kernels}/${name}.cl)
endforeach()

# These run once a job and spend their time in the driver or on disk, so they are compiled for build speed.
set_source_files_properties(device.cpp diagnosis.cpp profile.cpp program.cpp query.cpp tunable_kernel.cpp tuner.cpp
                            tuning_store.cpp TARGET_DIRECTORY shoal PROPERTIES COMPILE_OPTIONS -Og)
