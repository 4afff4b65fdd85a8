#pragma once
// Models whose methods each test writes, and whose results do not depend on chance.

#include <boost/test/unit_test.hpp>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/messages.hpp"

namespace shoal::test {

using Numbers = std::vector<double>;

inline double log_unit_normal(double x, double mean) {
  return -0.5 * std::log(2 * M_PI) - 0.5 * (x - mean) * (x - mean);
}

inline void check_near(const Numbers& found, const Numbers& wanted, double tolerance = 1e-12) {
  BOOST_REQUIRE_EQUAL(found.size(), wanted.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    BOOST_CHECK_MESSAGE(std::abs(found[i] - wanted[i]) <= tolerance * std::max(1.0, std::abs(wanted[i])),
                        "element " << i << " is " << found[i] << ", not " << wanted[i]);
  }
}

inline RunOptions on_cpu() { return {.device = "cpu", .seed = 1, .threads = 1}; }
inline RunOptions on(const TestBackend& backend) { return {.seed = 1, .backend = backend}; }

}  // namespace shoal::test
