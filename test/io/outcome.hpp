#pragma once

#include <sys/wait.h>

#include <boost/json/parse.hpp>
#include <boost/test/unit_test.hpp>

#include "io/scratch.hpp"

namespace shoal::test {

inline bool holds(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// How a command ended, and what it printed.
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

/// Runs a line of the shell in the folder.
inline Outcome run_in(const Scratch& folder, const std::string& line) {
  const std::string whole = "cd '" + folder.path("") + "'; (" + line + ") >out 2>err";
  const int status = std::system(whole.c_str());
  return {WEXITSTATUS(status), folder.read("out"), folder.read("err")};
}

}  // namespace shoal::test
