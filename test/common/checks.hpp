#pragma once
// Comparing lists of numbers.

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <vector>

namespace shoal::test {

/// Checks that each element is within `absolute` of the wanted one, or within `relative` times its size.
inline void check_within(const std::vector<double>& found, const std::vector<double>& wanted, double absolute,
                         double relative = 0) {
  BOOST_REQUIRE_EQUAL(found.size(), wanted.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    BOOST_CHECK_MESSAGE(std::abs(found[i] - wanted[i]) <= std::max(absolute, relative * std::abs(wanted[i])),
                        "element " << i << " is " << found[i] << ", not " << wanted[i]);
  }
}

/// As check_within(), with a tolerance that is absolute for numbers below 1 and relative for larger ones.
inline void check_near(const std::vector<double>& found, const std::vector<double>& wanted, double tolerance = 1e-12) {
  check_within(found, wanted, tolerance, tolerance);
}

}  // namespace shoal::test
