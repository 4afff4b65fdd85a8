foreach(case twenty_seeds calibration_bootstrap calibration_guided calibration_auxiliary calibration_exact
             calibration_marginal calibration_twisted)
  add_test(NAME mcmc_${case} COMMAND test_mcmc --run_test=slow/${case} --log_level=message)
  set_tests_properties(mcmc_${case} PROPERTIES LABELS "slow;ci")
endforeach()
