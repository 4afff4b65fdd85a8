#pragma once
// The backends that a test should hold for:
//
//   for (const auto& backend : test::backends()) {
//     BOOST_TEST_INFO_SCOPE(backend);
//     backend->population(...);
//   }

#include <iosfwd>
#include <shoal/backend/common/backend.hpp>

namespace shoal::test {

/// A backend that prints as its name and precision.
struct TestBackend : std::shared_ptr<const Backend> {
  bool single() const { return get()->precision() == Precision::Single; }
  /// The gap between 1 and the next number.
  double epsilon() const { return single() ? 0x1p-23 : 0x1p-52; }
  /// `x` in the backend's precision.
  double rounded(double x) const { return single() ? static_cast<float>(x) : x; }
};

std::ostream& operator<<(std::ostream& out, const TestBackend& backend);

/// Every backend, in each precision that its device has.
const std::vector<TestBackend>& backends();

/// Those, and the CPU backend with each of its slower instruction sets: for tests of the backends themselves.
const std::vector<TestBackend>& backend_variants();

}  // namespace shoal::test
