#pragma once

#include <boost/json/parse.hpp>
#include <boost/test/unit_test.hpp>
#include <map>
#include <sstream>
#include <vector>

#include "io/outcome.hpp"

namespace shoal::test {

/// A folder with a copy of what 0.1 stored, and a shell in which `models` runs models.cpp.
struct StoredRuns : Scratch {
  /// A line of runs.txt.
  struct Run {
    int stops = 0;
    std::string variable;
    std::size_t held = 0;
    std::string line;
  };
  using Outcome = test::Outcome;

  StoredRuns() {
    std::filesystem::copy(SHOAL_SOURCE_DIR "/test/upgrade/v0.1", path(""));
    std::istringstream list(read("runs.txt"));
    for (std::string name; list >> name;) {
      Run run;
      if (name != "#") list >> run.stops >> run.variable >> run.held;
      std::getline(list, run.line);
      if (name != "#") runs[name] = run;
    }
  }

  Outcome shell(const std::string& line) const {
    return run_in(*this, "PATH='" SHOAL_BINARY_DIR "/bin':$PATH; " + line);
  }
  /// The command line that resumes a stored run.
  std::string resuming(const std::string& name) const {
    return "upgrade_models" + runs.at(name).line + " --threads 1 --resume --checkpoint " + name + ".saved";
  }
  void check_runs(const std::string& line) const {
    const Outcome outcome = shell(line);
    BOOST_TEST(outcome.status == 0, line << " gave: " << outcome.err);
  }
  /// It must end with status 2 and a message that holds `cause`, and leave `file` as it was.
  void check_refused(const std::string& line, const std::string& file, const std::string& cause) const {
    const std::string before = read(file);
    const Outcome outcome = shell(line);
    BOOST_TEST_CONTEXT(line << " gave: " << outcome.err) {
      BOOST_TEST(outcome.status == 2);
      BOOST_TEST(outcome.err.find(cause) != std::string::npos);
      BOOST_TEST((read(file) == before));
    }
    write(file, before);
  }

  std::map<std::string, Run> runs;
};

/// `text` with its first `before` replaced.
inline std::string replaced(std::string text, const std::string& before, const std::string& after) {
  return text.replace(text.find(before), before.size(), after);
}

}  // namespace shoal::test
