#pragma once
// Runs traced code with the outcome of each draw given, so that all of its outcomes can be gone through.

#include <shoal/trace/vector.hpp>

#include "trace/draw_hook.hpp"

namespace shoal {

// While a GivenOutcomes exists, the k-th draw that runs gives its least possible value plus `outcomes[k]`. A draw that
// is not from a bounded range of whole numbers throws a ModelError.
class GivenOutcomes final : public DrawHook {
 public:
  GivenOutcomes(const char* method, const Vector& outcomes);
  GivenOutcomes(const GivenOutcomes&) = delete;
  GivenOutcomes& operator=(const GivenOutcomes&) = delete;
  ~GivenOutcomes() override { current() = outer_; }

  Vector draw(std::size_t size, const Sample& sample, const LogDensity& log_density, const DrawSite& site) override;

  // The log probability of the given outcomes. It is -infinity if one is past its draw's range, or if one that no draw
  // used is not 0.
  Real log_probability() const;
  // The largest possible outcome of each draw, or 0 if fewer draws ran.
  const Vector& largest_outcomes() const { return largest_; }
  // How many draws ran. If that is more than the outcomes given, the other results are wrong.
  const Real& draws() const { return draws_; }
  // " (FILE:LINE)" of the last draw that was traced, or nothing.
  const std::string& last_line() const { return line_; }

 private:
  const char* method_;
  const Vector outcomes_;
  Vector largest_;
  Real draws_ = 0, log_mass_ = 0;
  std::string line_;
  bool in_sampler_ = false;
  DrawHook* outer_;
};

}  // namespace shoal
