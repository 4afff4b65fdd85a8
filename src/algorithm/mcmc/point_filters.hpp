#pragma once
// Particle filters for any number of parameter points at once, whose method and size are chosen as a fit goes on.

#include <map>
#include <shoal/algorithm/filter/choose_method.hpp>

#include "algorithm/fit/batch_likelihood.hpp"
#include "algorithm/mcmc/chain_paths.hpp"

namespace shoal::fit {

// An estimate depends only on its parameters and its random stream, and not on the others that are asked for with it.
// So the sizes of the batches may follow the number of threads or ranks, and the results do not.
class PointFilters final : public BatchLikelihood {
 public:
  // What the user asked for.
  struct Request {
    FilterDesign design;  // With Auto the method is chosen, and with 0 particles so is their number.
    std::size_t chains = 1;
    bool keep_paths = false;
    std::size_t most_particles = 1 << 17;  // That may be chosen.
  };

  struct Estimates {
    std::vector<double> log_likelihoods;          // By cell.
    std::vector<double> paths;                    // [cell][row][name], if paths are kept.
    std::map<std::size_t, std::string> failures;  // By cell.
  };

  // The particles in each filter until their number is chosen.
  static std::size_t first_particles(const Request& request);

  // It starts with the model's own filter. accept() puts the chains' paths in `paths`.
  PointFilters(const ParameterSpace& space, const Request& request, const RunOptions& run, std::vector<double>& paths);

  // Filters each cell that is not skipped, on its own stream. It does not count the failures.
  Estimates estimate(std::span<const double> parameters, std::span<const std::uint64_t> streams, const Flags& skip);

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;
  std::vector<double> replicated(const std::vector<double>& parameters, std::size_t replicates,
                                 std::uint32_t round) override;
  void accept(const Flags& cells) override;

  // Chooses whatever the request leaves open, from pilot filters at one point, [unit][parameter]. A `rough` choice, for
  // a point that may be far from the posterior, takes few particles however noisy they are. Once the twisted filter
  // has been ruled out at a point that is not, it stays so. A likelihood that is raised to a `power` below 1 may be
  // noisier. Returns whether anything changed.
  bool choose(std::span<const double> parameters, bool rough, double power = 1);
  // Sets the number of particles, unless it was given, from the variance of the log-likelihood with the present number.
  void tune_particles(double variance);

  FilterMethod method() const { return batch().method(); }
  const std::string& method_reason() const { return reason_; }
  bool has_ruled_out_twisted() const { return twisted_ruled_out_; }
  std::size_t particles() const { return batch().sampler().options().particles; }
  // The batch that ran last.
  const BatchFilter& batch() const { return batches_.at(latest_size_).filters; }
  // The filters that were asked for, one for each cell of the chains, which identify the run in a checkpoint.
  const Sampler& as_requested() const { return requested_.sampler(); }
  // About how many cells can be filtered in the time that one takes.
  std::size_t capacity() const;
  // The numbers in each of Estimates::paths.
  std::size_t path_size() const { return path_size_; }

  // The number of particles has a field of its own, since version 0.1 saved nothing else.
  void transfer_particles(Archive& archive);
  void transfer_choice(Archive& archive);

  FailedFilters failures;

 private:
  struct Batch {
    BatchFilter filters;
    std::optional<ChainPaths> paths;  // Made when first needed.
  };

  bool is_open() const;
  BatchFilter make_filters(FilterMethod method, std::size_t points, std::size_t particles);
  void use(FilterMethod method, std::size_t particles);
  std::size_t best_particles(FilterMethod method, double unit_variance, std::size_t most) const;
  std::size_t points_that_fit(FilterMethod method, std::size_t particles) const;
  std::size_t most_points() const;
  bool on_host() const { return batch().sampler().backend()->on_host(); }
  Batch& batch_for(std::size_t points);
  void run_batch(std::span<const std::size_t> points, std::span<const double> parameters,
                 std::span<const std::uint64_t> streams, const Flags& skip, Estimates& estimates);

  const ParameterSpace& space_;
  Request request_;
  RunOptions run_;
  std::size_t workers_;  // Threads, over all ranks.
  std::size_t path_size_;
  std::optional<Genealogy> genealogy_;
  Sampler::Step closing_ = {};
  bool provisional_ = false;  // Whether the filters only serve until the first choice.
  BatchFilter requested_;

  std::map<std::size_t, Batch> batches_;  // By their number of points. All have one method and number of particles.
  std::size_t latest_size_ = 0;
  double fixed_cost_ = 0;  // Of a filter, in particles.
  bool twisted_ruled_out_ = false;
  std::vector<FilterMethod> allowed_;  // The methods that the model allows, once known, since finding them takes time.
  std::string reason_;
  std::vector<double> latest_paths_;
  std::vector<double>& paths_;
};

}  // namespace shoal::fit
