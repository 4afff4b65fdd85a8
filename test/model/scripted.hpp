#pragma once
// Models whose methods each test writes, and whose results do not depend on chance.

#include <boost/test/unit_test.hpp>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/checks.hpp"
#include "common/messages.hpp"

namespace shoal::test {

using Numbers = std::vector<double>;

inline double log_unit_normal(double x, double mean) {
  return -0.5 * std::log(2 * M_PI) - 0.5 * (x - mean) * (x - mean);
}

}  // namespace shoal::test
