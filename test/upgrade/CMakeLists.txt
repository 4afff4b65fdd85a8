add_executable(upgrade_models models.cpp)
target_link_libraries(upgrade_models PRIVATE shoal::shoal)
target_compile_options(upgrade_models PRIVATE -O0)
add_dependencies(test_upgrade upgrade_models)
