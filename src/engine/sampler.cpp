// Copying, resizing and saving a sampler as a whole.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/sampler.hpp>
#include <shoal/support/archive.hpp>

#include "backend/common/compiled_plan.hpp"
#include "engine/resampler_names.hpp"
#include "support/build.hpp"
#include "support/lists.hpp"

namespace shoal {

const char* name_of(Resampler resampler) { return resampler_names[resampler]; }
Resampler parse_resampler(std::string_view name) { return resampler_names.parse(name); }

Sampler::Sampler(const Sampler& other) : Sampler(other.resized(other.options_.filters, other.options_.particles)) {
  inputs_ = other.inputs_;
  forks_ = other.forks_;
  iterations_ = other.iterations_;
  copy_particles(other);
}

Sampler Sampler::fork() {
  Sampler child = *this;
  child.forks_ = 0;
  ++forks_;
  for (std::uint64_t& stream : child.inputs_.streams) {
    const PhiloxKey key = stream_key(stream, forks_);
    stream = std::uint64_t{key[1]} << 32 | key[0];
  }
  return child;
}

Sampler Sampler::resized(std::size_t filters, std::size_t particles) const {
  SamplerOptions options = options_;
  options.filters = filters;
  options.particles = particles;
  Sampler other(std::move(options));
  other.share_steps(*this);
  other.queues_ = queues_;
  return other;
}

std::string Sampler::fingerprint() const {
  return code_fingerprint(fingerprint_of(code_of(whole_plan()), options_.filters, options_.particles, options_.columns,
                                         options_.resampler, options_.threshold, options_.run.precision,
                                         history_columns_, history_slots_));
}

void Sampler::serialize(Archive& archive, bool recorded_in_0_1) {
  Archive::Record record = archive.record("Sampler");
  record.field("seed", inputs_.seed)
      .field("streams", inputs_.streams)
      .field("data_sets", inputs_.data_sets)
      .field("input_count", inputs_.filter_inputs)
      .field("inputs", inputs_.filters)
      .field("next_step", next_step_)
      .field("forks", forks_)
      .field("iterations", iterations_);
  options_.run.seed = inputs_.seed;
  std::vector<std::string> columns = options_.columns;
  std::array sizes = {options_.particles, history_columns_, history_slots_};
  std::size_t scratch_columns = recorded_in_0_1 || !archive.reading() ? steps_.scratch_columns : 0;
  record.optional_field("columns", columns)
      .optional_field("sizes", sizes)
      .optional_field("scratch_columns", scratch_columns);
  if (columns != options_.columns) {
    throw Error(fmt::format("its particles hold {}, and these hold {}", listed(columns), listed(options_.columns)));
  }
  if (inputs_.streams.size() != options_.filters ||
      sizes != std::array{options_.particles, history_columns_, history_slots_}) {
    throw Error("it holds another number of particles, or another length of their history");
  }
  steps_.scratch_columns = std::max(steps_.scratch_columns, scratch_columns);

  Population& particles = population();
  record.field("particles", [&] {
    for (std::size_t column = 0; column < columns.size() + scratch_columns; ++column)
      particles.transfer(archive, column);
    particles.transfer(archive, Population::log_weights);
  });
  record.field("tallies", [&] {
    std::vector<Tally> tallies = particles.tallies();
    for (Tally& tally : tallies) archive(tally.log_z_parts, tally.collapsed_at);
    if (archive.reading()) particles.set_tallies(tallies);
  });
  if (history_columns_ == 0) return;
  record.field("history", [&] {
    for_history_slots([&](std::size_t column, std::size_t slot) { history().transfer(archive, column, slot); });
  });
}

}  // namespace shoal
