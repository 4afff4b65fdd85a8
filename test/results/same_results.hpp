#pragma once

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <shoal/support/dataset.hpp>

namespace shoal::test {

inline bool same_numbers(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

/// Checks that `read` has every variable of `written`, and no other.
inline void check_same_groups(const Dataset& read, const Dataset& written) {
  BOOST_REQUIRE_EQUAL(read.groups().size(), written.groups().size());
  for (const Dataset::Group& group : written.groups()) {
    const Dataset::Group& other = read.group(group.name());
    BOOST_CHECK_EQUAL(other.variables().size(), group.variables().size());
    for (const Dataset::Variable& variable : group.variables()) {
      const Dataset::Variable& own = other.variable(variable.name);
      BOOST_CHECK_MESSAGE(own.dimensions == variable.dimensions && own.dates == variable.dates &&
                              same_numbers(own.values, variable.values),
                          group.name() << '/' << variable.name);
    }
  }
}

}  // namespace shoal::test
