add_test(NAME optimise_twenty_seeds COMMAND test_optimise --run_test=stopping)
set_tests_properties(optimise_twenty_seeds PROPERTIES LABELS slow ENVIRONMENT SHOAL_SLOW_TESTS=1)
add_test(NAME optimise_outbreak COMMAND test_optimise --run_test=outbreak)
set_tests_properties(optimise_outbreak PROPERTIES LABELS slow)
