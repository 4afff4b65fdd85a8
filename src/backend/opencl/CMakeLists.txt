file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(shoal_backend_opencl PRIVATE ${sources})

# embed_kernels(NAME FILE...) joins files of kernels/ into the constant embedded::NAME.
function(embed_kernels name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/ REGEX "^[^/]")
  shoal_embed(shoal_backend_opencl ${name} ${ARGN})
endfunction()

set(common ${PROJECT_SOURCE_DIR}/src/backend/common)
set(random123 features/openclfeatures.h features/compilerfeatures.h array.h philox.h)
list(TRANSFORM random123 PREPEND ${RANDOM123_INCLUDE_DIR}/Random123/)
embed_kernels(numbers ${random123} ${common}/series.inl real.cl division.cl random.cl)
embed_kernels(collectives ${common}/weights.inl ${common}/moments.inl ${common}/schemes.inl layout.inl collectives.cl
              slice.cl script.cl blocks.cl totals.cl counts.cl)
embed_kernels(advance marking.cl own_plans.cl advance.cl)
embed_kernels(scheme_parts scheme_parts.cl search.cl)
embed_kernels(schemes sections.cl residuals.cl points.cl schemes.cl resize.cl)
embed_kernels(histograms ${common}/histogram.inl ${common}/families.inl counts.cl histograms.cl)
foreach(name stage tile filter_work own_counts packed resident plan moments copy known_answers particle)
  embed_kernels(${name} ${name}.cl)
endforeach()
shoal_write_embedded(shoal_backend_opencl)
