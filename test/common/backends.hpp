#pragma once
// The backends that a test should hold for:
//
//   for (const auto& backend : test::backends()) {
//     BOOST_TEST_INFO_SCOPE(backend);
//     backend->population(...);
//   }

#include <cstdint>
#include <iosfwd>
#include <shoal/backend/common/backend.hpp>
#include <shoal/backend/run_options.hpp>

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

/// A seeded run on the CPU. With `threads` 0 it uses every core.
inline RunOptions on_cpu(std::uint64_t seed = 1, Precision precision = Precision::Double, std::size_t threads = 1) {
  return {.device = "cpu", .precision = precision, .seed = seed, .threads = threads};
}

/// A seeded run on one of backends().
inline RunOptions on(const TestBackend& backend) { return {.seed = 1, .backend = backend}; }

}  // namespace shoal::test
