#pragma once

#include "io/outcome.hpp"

namespace shoal::test {

inline std::vector<std::string> result_formats() {
  return SHOAL_WITH_NETCDF ? std::vector<std::string>{".csv", ".nc"} : std::vector<std::string>{".csv"};
}

/// A folder, and a shell in which `$models MODEL COMMAND` runs one of models.hpp.
struct ModelShell : Scratch {
  using Outcome = test::Outcome;

  Outcome shell(const std::string& line) const { return run_in(*this, "models='" SHOAL_RESULT_MODELS "'; " + line); }
  Outcome run(const std::string& words) const { return shell("\"$models\" " + words + " --seed 1 --threads 1 --json"); }

  void check_refused(const std::string& words, const std::string& cause) const {
    const Outcome outcome = run(words);
    BOOST_TEST_CONTEXT(words << " gave: " << outcome.err) {
      BOOST_TEST(outcome.status == 2);
      BOOST_TEST(holds(outcome.err, cause));
    }
  }
};

}  // namespace shoal::test
