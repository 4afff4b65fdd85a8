#pragma once
// Small things that the smoothers and the fits all need around a batch of filters.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

using Flags = std::vector<unsigned char>;
using NamedColumns = std::vector<std::pair<std::string, std::vector<double>>>;

// A filter's stream is this plus its global number, so no draw depends on how the batch is shared out.
constexpr std::uint64_t first_stream(std::uint32_t round, std::uint64_t family = 0) {
  return (family << 32 | round) * max_filters;
}

// The design that a command's options ask for.
template <class Options>
FilterDesign design_of(const Options& options, std::size_t filters, std::size_t particles, double passes = 1) {
  return {.particles = particles,
          .filters = filters,
          .method = options.method,
          .resampler = options.resampler,
          .threshold = options.threshold,
          .passes = passes};
}

// With the seed of the run being resumed, or else a fresh one, unless it has one.
RunOptions seeded(RunOptions options, const Checkpoint& checkpoint);

// Resets the sampler, and gives its filters the streams from `first`.
void restart(Sampler& sampler, std::uint64_t first);

// Makes later ticks pass these filters by, as if their weights had vanished.
void pass_by(Sampler& sampler, const Flags& filters);

std::vector<double> log_zs(const Sampler& sampler);

// An InputError unless `value` is from `least` to `most`.
void check_range(const char* what, std::size_t value, std::size_t least, std::size_t most);

// Calls `work` with each number below `count`, on up to so many threads.
void share_out(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work);

// The rows that a unit has, on average.
double mean_length(const Rows& rows);

void require_one_series(const BoundModel& model, const std::string& what);

// Removes from `values` those that are for one unit, such as `beta[Hull]`, and gives them by unit under plain names.
std::vector<ParameterValues> take_unit_values(const Outline& outline, const std::vector<std::string>& units,
                                              ParameterValues& values);
// The same for the model's own units, refusing a value for any other.
std::vector<ParameterValues> take_unit_values(const BoundModel& model, ParameterValues& values);
// Whether it is the parameter's unit_name() for some unit.
bool is_unit_name(std::string_view name, const std::string& parameter);

NamedColumns observed_columns(const BoundModel& model);
void write_observed(Dataset& result, const NamedColumns& observed, const std::vector<double>& times, bool dates);

// Adds a row.
void append(Estimates& estimates, const DrawSummary& summary);

// Reports progress a few times a second, however often it is told.
class Heartbeat {
 public:
  explicit Heartbeat(ProgressCallback callback) : callback_(std::move(callback)) {}
  void operator()(const Progress& progress);

 private:
  ProgressCallback callback_;
  Stopwatch clock_;
  double next_ = 0;
};

}  // namespace shoal
