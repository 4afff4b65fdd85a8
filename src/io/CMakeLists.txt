find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_file(CHARTJS_FILE chart.min.js PATHS /usr/share/javascript/chart.js DOC "Chart.js 3, which reports carry" REQUIRED)

shoal_embed(shoal report_start ${CMAKE_CURRENT_SOURCE_DIR}/report/start.html)
shoal_embed(shoal report_scripts ${CHARTJS_FILE} ${CMAKE_CURRENT_SOURCE_DIR}/report/page.js)

file(GLOB sources CONFIGURE_DEPENDS *.cpp report/*.cpp)
target_sources(shoal PRIVATE ${sources})
target_include_directories(shoal SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(shoal PRIVATE ${CSV_LIBRARY})

target_compile_definitions(shoal PUBLIC SHOAL_WITH_NETCDF=$<BOOL:${SHOAL_WITH_NETCDF}>)
if(SHOAL_WITH_NETCDF)
  find_path(NETCDF_INCLUDE_DIR netcdf.h REQUIRED)
  find_library(NETCDF_LIBRARY netcdf REQUIRED)
  shoal_load_later(netcdf/library.cpp SHOAL_NETCDF_LIBRARY ${NETCDF_LIBRARY})
  target_sources(shoal PRIVATE netcdf/read.cpp netcdf/seal.cpp netcdf/write.cpp)
  target_include_directories(shoal SYSTEM PRIVATE ${NETCDF_INCLUDE_DIR})
else()
  target_sources(shoal PRIVATE netcdf/absent.cpp)
endif()

# These run once a job, on little data, so they are compiled for build speed.
set_source_files_properties(dataset_file.cpp netcdf/read.cpp netcdf/seal.cpp netcdf/write.cpp report/bands.cpp
                            report/draws.cpp report/overview.cpp report/page.cpp unsealed_results.cpp
                            TARGET_DIRECTORY shoal PROPERTIES COMPILE_OPTIONS -Og)
