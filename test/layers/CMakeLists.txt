get_property(layers GLOBAL PROPERTY SHOAL_LAYERS)
if(SHOAL_WITH_OPENCL) # otherwise its two layers are not declared
  add_test(NAME layers COMMAND env python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.py ${layers})
endif()
add_test(NAME messages COMMAND env python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_messages.py)
