// filter(): runs an OnlineFilter over a whole table, with checkpoints, and warns of states that it could not estimate.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/filter/filter.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/filter/filter_draws.hpp"
#include "algorithm/filter/lost_modes.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "model/structure/structure.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// A NaN in a state fails no check unless a distribution reads that state, so it is looked for in the means.
void warn_of_lost_states(FilterResult& result) {
  for (std::size_t row = 0; row < result.collapsed_at.value_or(result.times.size()); ++row) {
    for (const Estimates& estimates : result.filtered) {
      if (std::isfinite(estimates.mean[row])) continue;
      result.warnings.push_back(fmt::format("{} is NaN or infinite in some particles, first at step {} (time {})",
                                            estimates.name, row, format_time(result.times[row], result.dates)));
      return;
    }
  }
}

// If a state's particles are only a few single-precision roundings apart, as a position in map coordinates may be,
// rounding removes the noise from its moves.
void warn_of_coarse_states(FilterResult& result, std::size_t states) {
  constexpr double fewest_roundings = 8;
  for (std::size_t k = 0; k < std::min(states, result.filtered.size()); ++k) {
    const Estimates& state = result.filtered[k];
    std::size_t coarse = 0;
    for (std::size_t row = 0; row < state.mean.size(); ++row) {
      const double rounding = 0x1p-24 * std::abs(state.mean[row]);
      coarse += state.sd[row] > rounding / 64 && state.sd[row] < fewest_roundings * rounding ? 1 : 0;
    }
    if (2 * coarse <= state.mean.size()) continue;
    result.warnings.push_back(
        fmt::format("{} varies too little for its size in single precision, so rounding may spoil the estimates: "
                    "measure it from a nearer origin, or use double precision",
                    state.name));
    return;
  }
}

// Advice to use a method that needs far fewer particles, if the model allows one.
std::optional<std::string> better_method_advice(const BoundModel& model) {
  const ModelStructure structure(model);
  if (!structure.why_not_exact()) return option_name("method", "exact") + ", which has no Monte Carlo error";
  if (!structure.why_not_marginal())
    return option_name("method", "marginal") + ", which needs no particles for the linear states";
  try {
    const BatchFilter trial(model, {.particles = 1, .method = FilterMethod::Twisted}, {.device = "cpu", .seed = 1});
    return option_name("method", "twisted") + " if the log-likelihood is all that you need";
  } catch (const ModelError&) {
    return std::nullopt;
  }
}

// More particles may never mend a filter whose weights fail, so the first warning about them leads with a better
// method. The model is analysed only if there is such a warning.
void point_to_better_method(const BoundModel& model, FilterMethod method, std::span<std::string> weight_warnings) {
  using enum FilterMethod;
  if (method != Bootstrap && method != Guided && method != Auxiliary) return;
  const auto warning = std::ranges::find_if(
      weight_warnings, [](const std::string& text) { return text.find("particle") != std::string::npos; });
  if (warning == weight_warnings.end()) return;
  if (const auto advice = better_method_advice(model))
    *warning = fmt::format("try {}. With the {} filter, {}", *advice, name_of(method), *warning);
}

}  // namespace

FilterResult filter(const Model& model, const Data& data, const FilterOptions& options) {
  if (!options.draws.names().empty()) return filter_at_draws(model, data, options);
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data);
  const Rows& rows = bound.rows();
  FilterOptions settled = options;
  settled.run = driver.options();
  OnlineFilter online(bound, settled);
  FilterResult result = online.blank_result();
  result.warnings = rows.warnings;

  Checkpoint& checkpoint = driver.checkpoint();
  settled.method = online.batch().method(), settled.genealogy = online.lines_.has_value();
  identify_run(checkpoint, "filter", bound, online.batch().sampler());
  identify_options(checkpoint.identify("parameters", fingerprint_of(result.parameters)), settled);
  driver.resume([&](Archive& archive) {
    archive.record("filter")
        .field("online", online)
        .field("rows_done", [&] { transfer_rows_done(archive, bound, online.rows(), checkpoint.path()); })
        .field("times", result.times)
        .field("increments", result.increments)
        .field("ess", result.ess)
        .field("resampled", result.resampled)
        .field("filtered", result.filtered)
        .field("predicted", result.predicted)
        .field("observed", result.observed);
  });
  if (const auto checks = ChecksOf01::of(checkpoint)) checks->filters(online.batch(), result.increments);

  std::optional<RoundingCheck> rounding;
  if (online.batch().sampler().options().run.precision == Precision::Single) rounding.emplace(bound);
  // The device waits for the host between chunks, so the rows are cut into short chunks only if the run is watched.
  const double row_size = static_cast<double>(options.particles) * static_cast<double>(options.replicates);
  ChunkSizer chunks(driver.is_watched() ? row_size : 1,
                    most_records / (options.replicates * (1 + result.filtered.size())));
  while (online.rows() < rows.count) {
    const std::size_t count = chunks.next(rows.count - online.rows());
    online.advance(std::span(rows.values).subspan(online.rows() * rows.layout.width, count * rows.layout.width),
                   result);
    driver.report({"rows", online.rows(), rows.count});
    if (online.rows() < rows.count) driver.poll();
  }
  driver.save();
  if (rounding) check_rounding(*rounding, bound, online.batch().sampler());
  const std::size_t other_warnings = result.warnings.size();
  online.conclude(result);
  point_to_better_method(bound, result.method, std::span(result.warnings).subspan(other_warnings));
  if (result.method == FilterMethod::Twisted) result.increments.clear();
  warn_of_lost_modes(result.warnings, bound, bound.outline().values(options.set), options, driver.options());
  warn_of_lost_states(result);
  if (result.run.precision == Precision::Single) warn_of_coarse_states(result, bound.outline().states.size());
  driver.finish(result, result.run);
  return result;
}

Dataset FilterResult::dataset() const {
  Dataset all;
  Dataset::Group& group = all.group("filter").coordinates("time", times, dates);
  if (method != FilterMethod::Twisted) group.add("increment", {"time"}, increments);
  group.add("ess", {"time"}, ess).add("resampled", {"time"}, resampled);
  filtered.write(group, levels);
  predicted.write(group, levels, "predicted");
  Dataset::Group& given = all.group("observed_data").coordinates("time", times, dates);
  for (const auto& [name, values] : observed) given.add(name, {"time"}, values);
  for (const auto& [name, value] : parameters) all.group("parameters").add(name, {}, {value});
  all.set("log_likelihood", log_likelihood).set("method", name_of(method));
  if (standard_error) all.set("standard_error", *standard_error);
  return all;
}

}  // namespace shoal
