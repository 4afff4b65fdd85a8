// Recording the model, the sampler and the data in a checkpoint's identity.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/checkpointing.hpp>

#include "engine/model_probe.hpp"
#include "support/lists.hpp"
#include "support/numbers.hpp"

namespace shoal {
namespace {

// A digest of each unit's first `count` rows. It covers what the user's tables say, and not how the library lays it
// out, so later versions can repeat it.
std::string digest_of_rows(const Rows& rows, std::size_t count) {
  std::vector<double> values;
  for (std::size_t unit = 0; unit < rows.units.size(); ++unit) {
    for (std::size_t r = 0; r < std::min(count, rows.lengths[unit]); ++r) {
      const double* row = rows.row(r, unit).data();
      values.insert(values.end(), row + RowLayout::from, row + rows.layout.previous);
    }
    values.push_back(INFINITY);
  }
  std::ranges::replace_if(
      values, [](double value) { return std::isnan(value); }, NAN);
  return fingerprint_of(values, rows.units);
}

std::string options_in_force(const Outline& outline) {
  std::vector<std::string> settings;
  for (const Outline::Option& option : outline.options) settings.push_back(option.name + '=' + option.value);
  std::ranges::sort(settings);
  return settings.empty() ? "none" : listed(settings, settings.size());
}

// A stream's first row, altered to look like a later one, so that the model's move() into it covers some time.
std::vector<double> as_later_row(const Rows& rows, const Data& first_row) {
  std::vector<double> row;
  rows.reader().read(first_row, row);
  row.resize(rows.layout.width);
  row[RowLayout::index] = 1;
  if (row[RowLayout::from] == row[RowLayout::to]) row[RowLayout::from] -= 1;
  return row;
}

// Records what the model's methods compute at some trial points. Unlike a digest of the traced code, any version of
// shoal can check that.
void identify_behaviour(Checkpoint& checkpoint, const BoundModel& model, const Sampler& sampler,
                        const Data& first_row) {
  const std::string name = "model behaviour";
  std::vector<double> parameters = model.outline().values();
  if (!model.outline().is_static() && sampler.filter_inputs().size() >= parameters.size() * sampler.options().filters) {
    std::copy_n(sampler.filter_inputs().begin(), parameters.size(), parameters.begin());
  }
  const bool streams = first_row.rows() > 0;
  std::optional<std::string> record = streams ? checkpoint.recall(name) : std::nullopt;
  if (!record)
    record = probe_model(model, parameters, streams ? as_later_row(model.rows(), first_row) : std::vector<double>());
  checkpoint.identify(name, *record, [model](const std::string& saved) { return departure_from(saved, model); });
}

}  // namespace

void recall_seed(RunOptions& options, const Checkpoint& checkpoint) {
  const std::optional<std::string> seed = checkpoint.recall("seed");
  if (seed && !options.seed) options.seed = parse_number<std::uint64_t>(*seed);
}

void identify_run(Checkpoint& checkpoint, const std::string& command, const BoundModel& model, const Sampler& sampler,
                  const Data& first_row) {
  if (checkpoint.path().empty()) return;
  const SamplerOptions& options = sampler.options();
  const Outline& outline = model.outline();
  checkpoint.identify("command", command)
      .identify("model", outline.name)
      .identify("seed", std::to_string(options.run.seed.value_or(0)))
      .identify("precision", name_of(options.run.precision))
      .identify("particles", fmt::format("{} x {}", options.filters, options.particles))
      .identify("resampling", fmt::format("{} at {}", name_of(options.resampler), options.threshold))
      .identify("model's options", options_in_force(outline))
      .identify("model's variables", fingerprint_of(outline.parameter_names(), outline.states, outline.observations,
                                                    outline.inputs, outline.derived))
      .identify("model's code, options and outputs", sampler.fingerprint());
  identify_behaviour(checkpoint, model, sampler, first_row);
}

void identify_data(Checkpoint& checkpoint, const BoundModel& model) {
  if (checkpoint.path().empty()) return;
  const std::string digest = digest_of_rows(model.rows(), SIZE_MAX);
  checkpoint.identify("data", digest, [digest, model](const std::string& saved) -> std::optional<std::string> {
    if (saved == digest || is_data_digest_of_0_1(saved, model)) return std::nullopt;
    return "their times, observations, inputs or units are not these";
  });
}

void transfer_rows_done(Archive& archive, const BoundModel& model, std::size_t done, const std::string& path) {
  const std::string digest = digest_of_rows(model.rows(), done);
  std::string saved = digest;
  archive(saved);
  if (saved == digest || is_rows_digest_of_0_1(saved, model, done)) return;
  throw InputError(fmt::format("{} was made from other data: its first {} rows differ from these", path, done));
}

}  // namespace shoal
