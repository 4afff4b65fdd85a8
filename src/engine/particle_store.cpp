// Choosing a sampler's backend, and allocating its particles and history there.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/particle_store.hpp>
#include <shoal/support/communicator.hpp>

#include "engine/columns.hpp"
#include "support/option_name.hpp"

namespace shoal {

const std::shared_ptr<const Backend>& ParticleStore::backend() const {
  if (backend_) return backend_;
  JobSize job = {.shape = shape(),
                 .ticks = options_.expected_ticks,
                 .plan = &steps_.plan,
                 .history_values = history_columns_ * history_slots_};
  RunOptions run = options_.run;
  if (run.device == "auto" && !run.backend) {
    if (std::ranges::any_of(steps_.details, &StepDetails::is_kernel)) {
      run.device = "opencl";
    } else if (std::ranges::none_of(steps_.details, [](const StepDetails& step) { return bool(step.external); })) {
      job.operations = operations_of(whole_plan(), options_.typical_row);
    }
  }
  // A filter whose steps read the means over its particles cannot be split, though a batch of them can be shared out.
  const bool keeps_means =
      std::ranges::any_of(steps_.plan.stages, [](const Stage& stage) { return stage.means.has_value(); });
  const bool whole = steps_.has_helpers || (keeps_means && options_.filters == 1);
  if (whole && !run.backend && Communicator::current().size() > 1) {
    if (run.warn) run.warn("ranks cannot share this job, so each of them runs all of it");
    return backend_ = local_backend(run, job);
  }
  return backend_ = choose_backend(run, job);
}

// A step that is added later may need more scratch columns. The particles then move to a wider population.
Population& ParticleStore::allocated() const {
  if (population_ && population_->shape.columns == shape().columns) return *population_;
  if (history_columns_ > 0) history();  // The history is the larger, so a job that is too large is refused at once.
  std::unique_ptr<Population> made = backend()->population(shape());
  if (population_) {
    for (std::size_t k = 0; k < options_.columns.size(); ++k) made->write(k, population_->read(k));
    made->write(Population::log_weights, population_->read(Population::log_weights));
    made->set_tallies(population_->tallies());
  }
  return *(population_ = std::move(made));
}

void ParticleStore::reserve_history(std::size_t columns, std::size_t slots) {
  if (steps_.scratch_end) throw InputError("steps use the history already, so it can only be extended");
  history_columns_ = columns;
  history_slots_ = slots;
  history_.reset();
}

std::size_t ParticleStore::extend_history(std::size_t columns) {
  if (history_ && history_columns_ == 0) throw InputError("a borrowed history cannot be extended");
  history_columns_ += columns;
  history_slots_ = std::max<std::size_t>(history_slots_, 1);
  history_.reset();
  return history_columns_ - columns;
}

HistoryPlace ParticleStore::reserve_scratch(std::size_t slots) {
  const HistoryPlace first = steps_.scratch_end ? *steps_.scratch_end : HistoryPlace{extend_history(1), 0};
  steps_.scratch_end = {first.column, first.slot + slots};
  history_slots_ = std::max(history_slots_, first.slot + slots);
  history_.reset();
  return first;
}

void ParticleStore::borrow_history(const ParticleStore& owner) {
  owner.history();
  if (backend_ && backend_ != owner.backend_) throw InputError("a history can be borrowed only on its own backend");
  reserve_history(0, 0);
  history_ = owner.history_;
  backend_ = owner.backend_;
}

History& ParticleStore::history() const {
  if (!history_ && history_columns_ == 0) throw InputError("the sampler has no history: call reserve_history()");
  if (history_) return *history_;
  const Backend& device = *backend();
  try {
    history_ = device.history({options_.filters, options_.particles, history_columns_}, history_slots_);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}; a history of every row is not needed by smooth {}, or by pmmh without {}",
                                 error.what(), option_name("lag"), option_name("keep_paths")));
  }
  return *history_;
}

void ParticleStore::for_history_slots(const std::function<void(std::size_t, std::size_t)>& visit) const {
  for (std::size_t column = 0; column < history_columns_; ++column) {
    if (steps_.scratch_end && column == steps_.scratch_end->column) continue;
    for (std::size_t slot = 0; slot < history_slots_; ++slot) visit(column, slot);
  }
}

void ParticleStore::copy_particles(const ParticleStore& other) {
  next_step_ = other.next_step_;
  if (other.population_) {
    std::vector<Population::Transfer> all(options_.filters);
    for (std::size_t f = 0; f < all.size(); ++f) all[f] = {f, f};
    population().copy_filters(other.population(), all);
  }
  if (history_columns_ == 0) history_ = other.history_;  // A borrowed history stays shared.
  if (!other.history_) return;
  for_history_slots([&](std::size_t c, std::size_t s) { history().write(c, s, other.history_->read(c, s)); });
}

std::vector<double> ParticleStore::read(std::string_view column, std::size_t filter) const {
  return population().read(find_column(options_.columns, column), filter);
}

std::vector<double> ParticleStore::recorded(std::size_t index, std::size_t filter) const {
  return population().read(options_.columns.size() + index, filter);
}

}  // namespace shoal
