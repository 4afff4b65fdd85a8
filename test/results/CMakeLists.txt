add_executable(result_models program.cpp)
target_link_libraries(result_models PRIVATE shoal::shoal)
target_compile_definitions(test_results PRIVATE SHOAL_RESULT_MODELS="$<TARGET_FILE:result_models>")
add_dependencies(test_results result_models)
