#pragma once
// Traced code run on a backend, with a particle for each row of arguments.

#include "common/backends.hpp"
#include "common/interpreted.hpp"

namespace shoal::test {

using Reals = std::vector<Real>;
using Values = std::vector<double>;
using Rows = std::vector<Values>;

/// The backends for a program that takes an OpenCL device many seconds to compile: all of them where the environment
/// has SHOAL_SLOW_TESTS, as the tests labelled `slow` do, and otherwise the CPU's.
const std::vector<TestBackend>& backends_for_large_programs();

/// Pieces of code in one stage, as a device is slow to compile each. A particle's first column picks its piece.
class Compiled {
 public:
  /// Each piece is given `arguments` columns, then a filter input and a row input, and gives up to `results` values.
  Compiled(const TestBackend& backend, const std::vector<Code>& pieces, std::size_t arguments, std::size_t results);

  /// The results for each row of arguments. Those that a row or a piece lacks are 0.
  Rows operator()(std::size_t piece, const Rows& arguments) const;

  /// The results of `count` particles with the same arguments: [result][particle].
  Rows draws(std::size_t piece, const Values& arguments, std::size_t count) const;

  double filter_input = 0, row_input = 0;

 private:
  Rows run(std::size_t piece, std::size_t count, const std::function<Values(std::size_t argument)>& column) const;

  TestBackend backend_;
  std::size_t arguments_, results_;
  std::shared_ptr<const CompiledPlan> program_;
  mutable std::uint64_t runs_ = 0;  // the seed of the next
};

}  // namespace shoal::test
