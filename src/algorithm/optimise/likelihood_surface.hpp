#pragma once
// The log-likelihood as a function of the parameters, evaluated at many points at once: by filters for a state-space
// model, and directly for a static one.

#include <memory>

#include "algorithm/fit/batch_likelihood.hpp"
#include "algorithm/optimise/search_space.hpp"

namespace shoal::fit {

// Families of random streams. Those from 0 to 101 belong to the reported log-likelihoods and to iterated filtering.
enum SearchFamily : std::uint8_t { probe_family = 110, quasi_newton_family, first_score_family };

// Which random numbers one evaluation uses, and what it gives besides the log-likelihoods.
struct Evaluation {
  std::uint32_t round = 0;
  std::uint64_t family = 0;
  // By point. Points of one group have common random numbers. If it is empty, each point is a group.
  std::vector<std::size_t> groups;
  bool warns = false;  // Whether failed filters count towards a warning.
  // If has_rows(), it receives the terms of each cell's log-likelihood: a row for each cell, a column for each datum.
  MatrixXd* by_row = nullptr;
  // If has_gradient(), it receives the derivatives of the log-likelihoods: [cell][parameter].
  std::vector<double>* gradients = nullptr;
};

class LikelihoodSurface {
 public:
  explicit LikelihoodSurface(const ParameterSpace& parameter_space) : space(parameter_space), failures(space) {}
  virtual ~LikelihoodSurface() = default;

  // The log-likelihood of each cell of `parameters`, which is -infinity where the model fails a check.
  virtual std::vector<double> at(const std::vector<double>& parameters, const Evaluation& evaluation) = 0;

  virtual bool is_exact() const = 0;
  virtual bool has_rows() const { return false; }
  virtual bool has_gradient() const { return false; }
  virtual void set_particles(std::size_t /*particles*/) {}
  // What ran the last evaluation.
  virtual const Sampler& sampler() const = 0;

  const ParameterSpace& space;
  FailedFilters failures;

 protected:
  // Calls `run` with the filters that fail a check left out, and counts those if the evaluation warns.
  void run_filters(Sampler& filters, const Evaluation& evaluation, const std::function<void()>& run);
};

class FilterSurface : public LikelihoodSurface {
 public:
  FilterSurface(const ParameterSpace& space, const FilterDesign& design, const RunOptions& run)
      : LikelihoodSurface(space), batch(space.model(), design, run), particles_(design.particles) {}

  std::vector<double> at(const std::vector<double>& parameters, const Evaluation& evaluation) override;
  bool is_exact() const override { return batch.method() == FilterMethod::Exact; }
  // A twisted filter has seen the later rows, so its terms are not the rows' conditional log-likelihoods.
  bool has_rows() const override { return batch.method() != FilterMethod::Twisted; }
  void set_particles(std::size_t particles) override { particles_ = particles; }
  const Sampler& sampler() const override { return batch.sampler(); }

  BatchFilter batch;

 private:
  std::size_t points_at_once() const;

  std::size_t particles_;
};

// The likelihood of a static model, on the CPU in double precision.
std::unique_ptr<LikelihoodSurface> static_surface(const ParameterSpace& space, RunOptions run);

// The sum of the log-likelihoods of one point's cells.
double point_total(const std::vector<double>& cells, std::size_t point, std::size_t units);

}  // namespace shoal::fit
