# shoal_embed(TARGET NAME FILE...) joins the files into the constant `embedded::NAME`. The sources of TARGET get all its
# constants by including "embedded/TARGET.inc". OpenCL's -I is not portable, so kernels travel inside the library,
# without their #include lines: list each header before its user.
function(shoal_embed target name)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} contents)
    if(NOT file MATCHES "\\.(js|css|html)$")
      string(REGEX REPLACE "\n#[ ]*include[^\n]*" "\n" contents "${contents}")
    endif()
    string(APPEND text "${contents}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set_property(TARGET ${target} APPEND_STRING PROPERTY SHOAL_EMBEDDED
               "inline constexpr const char* ${name} = R\"embedded(${text})embedded\";\n")
endfunction()

# shoal_write_embedded(TARGET) writes that file. Call it after the target's last shoal_embed().
function(shoal_write_embedded target)
  get_property(constants TARGET ${target} PROPERTY SHOAL_EMBEDDED)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${target}.inc
       CONTENT "#pragma once\nnamespace shoal::embedded {\n@constants@}\n" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
