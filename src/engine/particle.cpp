// Traces one step of a sampler: it reads the columns, keeps the caches up to date, and writes the results.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/particle.hpp>
#include <shoal/support/error.hpp>

#include "engine/columns.hpp"
#include "support/lists.hpp"
#include "trace/recorder.hpp"

namespace shoal {

std::size_t find_column(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  throw InputError(fmt::format("the particles have no column named '{}'; they have {}", name, listed(names)));
}

Particle::Particle(Precision precision, const std::vector<std::string>& names, const std::vector<Cache>& caches)
    : trace_(precision), names_(names), caches_(caches), columns_(names.size()), discarded_(names.size()) {
  for (std::size_t k = 0; k < names.size(); ++k) (*this)[k] = trace_.column(k);
  first_statement_ = Recorder::active()->tape().instructions.size();
}

Real& Particle::operator[](std::size_t column) { return columns_[static_cast<std::ptrdiff_t>(column)]; }
Real& Particle::operator[](std::string_view name) { return (*this)[find_column(names_, name)]; }

Vector Particle::get(std::size_t first, std::size_t count) {
  Vector values(count);
  for (Real& value : values) value = (*this)[first++];
  return values;
}

void Particle::set(std::size_t first, const Vector& values) {
  for (const Real& value : values) (*this)[first++] = value;
}

void Particle::discard(std::size_t first, std::size_t count) {
  for (std::size_t k = first; k < first + count; ++k) discarded_.at(k) = true;
}

void Particle::weigh(const Real& log_factor) {
  log_factor_ += log_factor;
  weighs_ = true;
}

void Particle::accept(const Bool& accepted) {
  accepted_ += accepted;
  proposed_ += 1;
  proposes_ = true;
}

void Particle::record(const Real& value) { trace_.output(names_.size() + recorded_++, value); }

// Recomputes the cached columns that are stale. A cache is stale if a column that it is computed from was assigned more
// recently than one that it fills.
void Particle::refresh() {
  Recorder& recorder = Recorder::current("refresh()");
  for (const Cache& cache : caches_) {
    const std::vector<Instruction>& instructions = recorder.tape().instructions;
    std::vector<std::size_t> assigned_at(recorder.tape().declared_at.size());
    std::size_t enclosure = 0;  // where the innermost open branch or loop begins
    for (std::size_t at = first_statement_; at < instructions.size(); ++at) {
      if (instructions[at].out != none) assigned_at[instructions[at].out] = at;
      if (begins_region(instructions[at].op) && instructions[at].index == 0) enclosure = at;
    }
    const auto when = [&](std::size_t column) { return assigned_at[recorder.read((*this)[column])]; };
    const std::size_t computed = when(std::ranges::min(cache.targets, {}, when));
    if (when(std::ranges::max(cache.sources, {}, when)) <= computed) continue;
    for (const std::size_t source : cache.sources) {
      if (when(source) <= computed || when(source) > enclosure) continue;
      throw ModelError(
          fmt::format("{} is out of date as a branch or a pass of a loop begins: call refresh() on the particle after "
                      "assigning to {}",
                      names_[cache.targets[0]], names_[source]));
    }
    cache.compute(*this);
  }
}

void Particle::recompute_caches() {
  for (const Cache& cache : caches_) cache.compute(*this);
}

Vector Particle::filter_inputs(std::size_t first, std::size_t count) {
  Vector values(count);
  for (Real& value : values) value = trace_.filter_input(first++);
  return values;
}

std::shared_ptr<const Tape> Particle::finish() {
  refresh();
  if (proposes_) {
    record(accepted_);
    record(proposed_);
  }
  for (std::size_t k = 0; k < names_.size(); ++k) {
    if (!discarded_[k]) trace_.output(k, (*this)[k]);
  }
  if (weighs_) trace_.weigh(log_factor_);
  return trace_.finish();
}

}  // namespace shoal
