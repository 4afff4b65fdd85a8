# Installs the library with its CMake package and pkg-config file, and makes a .deb of the same: cpack.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
get_target_property(library_type shoal TYPE)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(shoal_tool PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS shoal_tool)
install(TARGETS shoal EXPORT shoalTargets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/shoal TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
              ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
# These are compiled into the library, and their licences ask that their notices go with it.
foreach(package libeigen3-dev libjs-chart.js libkissfft-dev librandom123-dev libxxhash-dev opencl-clhpp-headers)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${package} OPTIONAL)
endforeach()

install(EXPORT shoalTargets NAMESPACE shoal:: DESTINATION ${package_dir})
configure_file(${CMAKE_CURRENT_LIST_DIR}/shoalConfig.cmake.in shoalConfig.cmake @ONLY)
write_basic_package_version_file(shoalConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shoalConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/shoalConfigVersion.cmake
        DESTINATION ${package_dir})

set(pc_libraries "")
if(library_type STREQUAL STATIC_LIBRARY)
  get_target_property(libraries shoal LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX "^::@") # CMake's own marks for links made from another folder
  foreach(library IN LISTS libraries)
    if(TARGET ${library})
      set(library $<TARGET_LINKER_FILE:${library}>)
    elseif(NOT library MATCHES "^[-/]")
      set(library -l${library})
    endif()
    string(APPEND pc_libraries " ${library}")
  endforeach()
else()
  set(pc_libraries "-Wl,-rpath,\${libdir}") # the loader does not search a prefix of the user's own
endif()
set(pc_definitions "-D$<JOIN:$<TARGET_PROPERTY:shoal,INTERFACE_COMPILE_DEFINITIONS>, -D>")
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/shoal.pc.in shoal.pc.in @ONLY)
file(GENERATE OUTPUT shoal.pc INPUT ${CMAKE_CURRENT_BINARY_DIR}/shoal.pc.in)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shoal.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The shoal authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # These are loaded at run time, so dpkg cannot see them. Ubuntu 24.04 adds t64 to netCDF's name.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libnetcdf19 | libnetcdf19t64 | libnetcdf-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "opencl-icd, openmpi-bin")
  include(CPack)
endif()
