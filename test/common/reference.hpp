#pragma once
// Data sets with exact answers. The real ones, apart from the Nile's, lie outside the repository.

#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <shoal/io/csv.hpp>

namespace shoal::test {

inline Data nile(const std::string& name = "nile") {
  return read_csv(SHOAL_SOURCE_DIR "/examples/data/" + name + ".csv");
}
/// Simulated observations beside their exact answers, from data/make_exact_answers.py.
inline Data simulated_case(const std::string& name) {
  return read_csv(SHOAL_SOURCE_DIR "/test/common/data/" + name + ".csv");
}
inline Data reference_data(const std::string& name) { return read_csv(SHOAL_REFERENCE_DIR "/data/" + name + ".csv"); }
inline Data expected(const std::string& name) { return read_csv(SHOAL_REFERENCE_DIR "/expected/" + name + ".csv"); }

/// For `*boost::unit_test::precondition(test::has_references)`, which reports the test as skipped without them.
inline boost::test_tools::assertion_result has_references(boost::unit_test::test_unit_id) {
  boost::test_tools::assertion_result result(access(SHOAL_REFERENCE_DIR "/expected/nile.csv", R_OK) == 0);
  result.message() << SHOAL_REFERENCE_DIR " is absent";
  return result;
}

}  // namespace shoal::test
