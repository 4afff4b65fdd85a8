add_test(NAME many_states_towns COMMAND test_many_states
         --run_test=iterated_block_filter/the_coupling_of_20_towns_is_within_its_profile_interval)
set_tests_properties(many_states_towns PROPERTIES LABELS slow)
