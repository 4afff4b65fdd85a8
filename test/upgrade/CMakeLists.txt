add_executable(upgrade_models models.cpp)
target_link_libraries(upgrade_models PRIVATE shoal::shoal)
add_dependencies(test_upgrade upgrade_models)
