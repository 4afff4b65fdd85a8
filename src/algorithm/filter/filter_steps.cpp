#include "algorithm/filter/filter_steps.hpp"

#include <algorithm>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/twisted/twists.hpp"

namespace shoal {

FilterSteps::FilterSteps(const BoundModel& model, const FilterDesign& design, FilterMethod method, const Angles* angles,
                         const IntegratedFilter* integrated, const twisted::Twists* twists)
    : model_(model),
      design_(design),
      angles_(angles),
      integrated_(integrated),
      twists_(twists),
      guided_(method == FilterMethod::Guided || method == FilterMethod::Auxiliary),
      auxiliary_(method == FilterMethod::Auxiliary),
      states_(model.outline().states.size()),
      derived_(design.moments ? model.outline().derived.size() : 0),
      scratch_(states_ + design.extra_columns.size()),
      scratch_size_(
          std::max<std::size_t>({derived_, auxiliary_ || twists_ != nullptr, design.predicted ? states_ : 0})),
      approximate_(ApproximateFilter::of(model, design, method, scratch_ + scratch_size_)) {}

std::vector<std::string> FilterSteps::columns() const {
  std::vector<std::string> names = model_.outline().states;
  names.insert(names.end(), design_.extra_columns.begin(), design_.extra_columns.end());
  for (std::size_t k = 0; k < scratch_size_; ++k)
    names.push_back(k < derived_ ? model_.outline().derived[k] : "(scratch)");
  if (integrated_ != nullptr) names.insert(names.end(), integrated_->columns(), "(summary)");
  if (approximate_) names.insert(names.end(), approximate_->columns(), "(update)");
  return names;
}

void FilterSteps::with_model(Particle& particle, bool starts, bool observes, const Body& body) const {
  ModelTrace model(model_, particle.filter_inputs(0, model_.outline().parameters.size()));
  model.read_row(particle.trace());
  if (!starts) model.set_states(particle.get(0, states_));
  Real log_factor = 0;
  Vector summary = integrated_ != nullptr ? integrated_->load(particle, scratch_ + scratch_size_, starts) : Vector();
  FilterTick tick = {particle, model, starts, observes, log_factor, summary};
  body(tick);
}

void FilterSteps::draw_initial(FilterTick& tick) const {
  if (twists_ != nullptr) return twists_->move(tick, tick.particle[scratch_]);
  integrated_ != nullptr ? integrated_->states->initial(tick.model, tick.summary) : tick.model.initial();
}

void FilterSteps::move(FilterTick& tick) const {
  if (twists_ != nullptr) return twists_->move(tick, tick.particle[scratch_]);
  integrated_ != nullptr ? integrated_->states->move(tick.model, tick.summary) : tick.model.move();
}

void FilterSteps::record_formulas(FilterTick& tick, const FormulaEstimates& estimates) const {
  Vector values(estimates.size());
  if_within_unit(tick.model, [&] { values = estimates.values(*integrated_->states, tick.model, tick.summary); });
  for (const Real& value : values) tick.particle.record(value);
}

// Skips the move of a unit that has ended, and of one whose first row is at the time of the initial state.
void FilterSteps::if_moving(const ModelTrace& model, const std::function<void()>& body) const {
  const Rows& rows = model_.rows();
  // The branch is needed for a stream, whose first row may be at the initial time. An approximate filter of a whole
  // table has it too, so that both make the same draws: the branch affects how add_spread_step() divides the code.
  if (!rows.may_rest && !rows.ragged && !(approximate_ && rows.moves_first)) return body();
  branch(model.row(RowLayout::index) >= 0 && model.row(RowLayout::to) > model.row(RowLayout::from), body);
}

// Past the end of a unit none of the model's methods may run, since they could fail there.
void FilterSteps::if_within_unit(const ModelTrace& model, const std::function<void()>& body) const {
  if (!model_.rows().ragged) return body();
  branch(model.row(RowLayout::index) >= 0, body);
}

void FilterSteps::conclude(FilterTick& tick) const {
  const bool observes = tick.observes;
  const std::size_t derived = observes ? derived_ : 0;
  if (integrated_ != nullptr) integrated_->show_states(tick.model, tick.summary);
  if (design_.after) design_.after(tick);
  tick.particle.set(0, tick.model.states());
  if (derived > 0) if_within_unit(tick.model, [&] { tick.particle.set(scratch_, tick.model.derive()); });
  if (observes && design_.moments && angles_->any()) {
    angles_->record(tick.particle, model_.outline().states, tick.particle.get(0, states_));
    angles_->record(tick.particle, model_.outline().derived, tick.particle.get(scratch_, derived));
  }
  if (integrated_ != nullptr) integrated_->store(tick.particle, scratch_ + scratch_size_, tick.summary);
  if (integrated_ != nullptr && observes) record_formulas(tick, integrated_->filtered);
  if (twists_ != nullptr) {
    twists_->look_ahead(tick, tick.particle[scratch_]);
  } else {
    tick.particle.discard(scratch_ + derived, scratch_size_ - derived);
  }
  if ((observes && !approximate_) || guided_ || twists_ != nullptr || design_.hooks_weigh)
    tick.particle.weigh(tick.log_factor);
}

std::vector<std::size_t> FilterSteps::monitored(bool observes) const {
  std::vector<std::size_t> columns = consecutive(observes && design_.moments ? states_ : 0);
  std::ranges::copy(consecutive(observes ? derived_ : 0, scratch_), std::back_inserter(columns));
  return columns;
}

Sampler::Step FilterSteps::add_main(Sampler& sampler, bool starts, bool observes, const Body& body) const {
  const auto whole = [&](FilterTick& tick) {
    if (design_.before) design_.before(tick);
    if (approximate_) {
      const auto within = [&](const std::function<void()>& code) { if_within_unit(tick.model, code); };
      approximate_->move_and_observe(
          tick, [&] { body(tick); }, within);
      return observes ? tick.particle.discard(scratch_, scratch_size_) : conclude(tick);
    }
    body(tick);
    const auto observe = [&] {
      tick.log_factor +=
          integrated_ != nullptr ? integrated_->states->observe(tick.model, tick.summary) : tick.model.observe();
    };
    if (observes) if_within_unit(tick.model, observe);
    conclude(tick);
  };
  const auto code = [&](Particle& particle) { with_model(particle, starts, observes, whole); };
  return approximate_ && observes ? approximate_->add_move(sampler, code) : sampler.add_step(code, monitored(observes));
}

std::vector<Sampler::Step> FilterSteps::updates(Sampler& sampler) const {
  if (!approximate_) return {};
  const auto finish = [&](Particle& particle) {
    with_model(particle, false, true, [&](FilterTick& tick) {
      approximate_->restore_previous_states(tick);
      conclude(tick);
    });
  };
  return approximate_->add_updates(sampler, finish, monitored(true));
}

Sampler::Step FilterSteps::add_aside(Sampler& sampler, bool starts, std::size_t outputs, bool monitored,
                                     const std::function<Vector(FilterTick&)>& body) const {
  const auto whole = [&](FilterTick& tick) {
    const Vector kept = tick.particle.get(0, scratch_);
    if (design_.before) design_.before(tick);
    tick.particle.set(scratch_, body(tick));
    tick.particle.set(0, kept);
    tick.particle.discard(scratch_ + outputs, scratch_size_ - outputs);
  };
  const std::vector<std::size_t> places = consecutive(monitored ? outputs : 0, scratch_);
  return sampler.add_step([&](Particle& particle) { with_model(particle, starts, false, whole); }, places);
}

Sampler::Step FilterSteps::start(Sampler& sampler, bool observes) const {
  return add_main(sampler, true, observes, [&](FilterTick& tick) {
    if (!guided_) return draw_initial(tick);
    tick.log_factor += tick.model.guided_initial();
  });
}

Sampler::Step FilterSteps::advance(Sampler& sampler) const {
  return add_main(sampler, false, true, [&](FilterTick& tick) {
    if (auxiliary_) tick.log_factor -= tick.particle[scratch_];
    if_moving(tick.model, [&] {
      if (!guided_) return move(tick);
      tick.log_factor += tick.model.guided_move();
    });
  });
}

// A look-ahead of 0 would drop particles that the data may yet favour, and the likelihood would be biased.
Sampler::Step FilterSteps::look_ahead(Sampler& sampler) const {
  return add_aside(sampler, false, 1, false, [&](FilterTick& tick) {
    Real guess = 0;
    if_moving(tick.model, [&] { guess = tick.model.look_ahead(); });
    guess = checked(guess, isfinite(guess), "look_ahead() must rule out no particle, so its log weight must be finite",
                    guess, SourceLine("", 0));
    tick.particle.weigh(guess);
    return Vector{guess};
  });
}

// The prediction makes a move of its own, because a guided filter draws its particles from the proposal instead.
Sampler::Step FilterSteps::predict(Sampler& sampler, bool starts) const {
  return add_aside(sampler, starts, states_, true, [&](FilterTick& tick) {
    starts ? draw_initial(tick) : if_moving(tick.model, [&] { move(tick); });
    if (integrated_ != nullptr) integrated_->show_states(tick.model, tick.summary);
    Vector states = tick.model.states();
    if (angles_->any()) angles_->record(tick.particle, model_.outline().states, states);
    if (integrated_ != nullptr) record_formulas(tick, integrated_->predicted);
    return states;
  });
}

}  // namespace shoal
