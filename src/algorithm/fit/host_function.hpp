#pragma once
// Running a traced function, such as a prior's density, over many parameter points on the host.

#include <shoal/engine/sampler.hpp>

namespace shoal::fit {

// A function that is traced and compiled once, and then run over many points at a time with SIMD instructions, in
// double precision. A point's random draws depend only on the seed, the purpose, the round and the point's index.
class HostFunction {
 public:
  // Each purpose has a random stream of its own.
  enum class Purpose { Constrain, Starts, Proposals, Resampling, UnitStarts, Landmarks };

  HostFunction(std::size_t inputs, std::size_t outputs, const std::function<Vector(const Vector&)>& function,
               std::uint64_t seed, Purpose purpose);

  // `in` is [point][input].
  void run(std::size_t points, std::span<const double> in, std::uint32_t round = 0);
  // Puts `count` of the last run's outputs, from output `first` on, into `out` as [point][output].
  void read(std::size_t first, std::size_t count, std::vector<double>& out) const;

  const std::string& fingerprint() const { return fingerprint_; }

 private:
  std::size_t inputs_;
  Sampler sampler_;
  std::string fingerprint_;
  std::vector<double> column_;
};

}  // namespace shoal::fit
