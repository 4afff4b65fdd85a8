# The CPU backend's team of threads, under ThreadSanitizer, which cannot be combined with the other sanitizers.
if(CMAKE_CROSSCOMPILING OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()
find_package(Threads REQUIRED)
set(cpu ${PROJECT_SOURCE_DIR}/src/backend/cpu)
add_executable(team_races team.cpp ${cpu}/team.cpp ${cpu}/host.cpp)
target_compile_features(team_races PRIVATE cxx_std_20)
target_include_directories(team_races PRIVATE . ${PROJECT_SOURCE_DIR}/src) # `.` has the stand-ins for TBB's headers
target_compile_options(team_races PRIVATE -fsanitize=thread -g1 -Wall -Wextra)
target_link_options(team_races PRIVATE -fsanitize=thread)
target_link_libraries(team_races PRIVATE Threads::Threads)

add_test(NAME races_team COMMAND team_races)
add_test(NAME races_are_detected COMMAND team_races plant-a-race)
set_tests_properties(races_are_detected PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
set_tests_properties(races_team races_are_detected PROPERTIES LABELS "slow;ci" TIMEOUT 300)
