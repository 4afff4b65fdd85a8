# The Python package. It is assembled in python/shoal of the build folder, from where it can be imported.
cmake_minimum_required(VERSION 3.26)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 REQUIRED CONFIG)

set(package ${CMAKE_CURRENT_BINARY_DIR}/shoal)
set(generators ${CMAKE_CURRENT_SOURCE_DIR}/generate)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/shoal shoal/*.py shoal/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shoal/${module} ${package}/${module} SYMBOLIC)
  install(FILES shoal/${module} DESTINATION shoal COMPONENT python)
endforeach()

set(headers ${PROJECT_SOURCE_DIR}/include/shoal/distribution)
file(GLOB distribution_headers CONFIGURE_DEPENDS ${headers}/*.hpp)
set(from_headers ${package}/distributions.py ${CMAKE_CURRENT_BINARY_DIR}/distribution_list.inl)
add_custom_command(OUTPUT ${from_headers} DEPENDS ${generators}/write_distributions.py ${distribution_headers} VERBATIM
                   COMMAND Python::Interpreter ${generators}/write_distributions.py ${headers} ${from_headers})

# With nanobind's backend in a package of its own, one wheel on the stable ABI serves every Python from 3.11 on.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(shoal_python BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS NOMINSIZE
                    ${sources} ${CMAKE_CURRENT_BINARY_DIR}/distribution_list.inl)
set_target_properties(shoal_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(shoal_python PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(shoal_python PRIVATE shoal shoal_build_settings)
target_link_options(shoal_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:-z,undefs)

add_custom_command(OUTPUT ${package}/commands.py ${package}/_core.pyi VERBATIM
                   DEPENDS shoal_python shoal ${generators}/write_commands.py
                   COMMAND Python::Interpreter ${generators}/write_commands.py $<TARGET_FILE:shoal_python> ${package}/commands.py
                   COMMAND Python::Interpreter -m nanobind.stubgen --quiet -i ${package} -m _core -o ${package}/_core.pyi)
add_custom_target(shoal_python_package ALL DEPENDS ${package}/commands.py)

install(TARGETS shoal_python LIBRARY DESTINATION shoal COMPONENT python)
install(FILES ${package}/commands.py ${package}/distributions.py ${package}/_core.pyi DESTINATION shoal COMPONENT python)

# The package falls back on this copy of the OpenCL loader where the machine has none.
if(SHOAL_WITH_OPENCL)
  file(REAL_PATH ${OpenCL_LIBRARY} loader)
  install(FILES ${loader} DESTINATION shoal RENAME opencl-loader COMPONENT python)
endif()

# The wheel holds code from the packages that it is built with, so it carries their notices.
file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt packages REGEX "^(lib|ocl|opencl)")
list(FILTER packages EXCLUDE REGEX "netcdf|openmpi")
list(TRANSFORM packages REPLACE " .*" "")
foreach(name IN LISTS packages)
  install(FILES /usr/share/doc/${name}/copyright DESTINATION shoal/notices RENAME ${name} COMPONENT python OPTIONAL)
endforeach()
