#pragma once

#include <sys/wait.h>

#include <boost/json/parse.hpp>
#include <boost/test/unit_test.hpp>

#include "io/scratch.hpp"

namespace shoal::test {

inline bool holds(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

inline std::vector<std::string> result_formats() {
  return SHOAL_WITH_NETCDF ? std::vector<std::string>{".csv", ".nc"} : std::vector<std::string>{".csv"};
}

/// A folder, and a shell in which `$models MODEL COMMAND` runs one of models.hpp.
struct ModelShell : Scratch {
  struct Outcome {
    int status;
    std::string out, err;

    boost::json::object json() const {
      BOOST_REQUIRE_MESSAGE(status == 0, err);
      return boost::json::parse(out).as_object();
    }
    double number(const char* key) const { return json().at(key).to_number<double>(); }
    double last_mean(const char* name) const { return json().at("last_row").at(name).at("mean").to_number<double>(); }
  };

  Outcome shell(const std::string& line) const {
    const std::string whole = "cd '" + path("") + "'; models='" SHOAL_RESULT_MODELS "'; (" + line + ") >out 2>err";
    const int status = std::system(whole.c_str());
    return {WEXITSTATUS(status), read("out"), read("err")};
  }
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
