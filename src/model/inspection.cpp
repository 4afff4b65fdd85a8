#include "model/inspection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>

#include "model/blocks/units.hpp"
#include "model/checks.hpp"
#include "model/named_model.hpp"
#include "model/row_needs.hpp"
#include "model/tracer.hpp"
#include "support/lists.hpp"

namespace shoal::detail {
namespace {

bool any(const std::vector<Use>& uses, bool Use::*flag) { return std::ranges::any_of(uses, flag); }
bool any_drawn(const Call& call, Role role) { return std::ranges::any_of(call.uses[role], &Use::drawn); }

class Inspector {
 public:
  Inspector(const Model& model, const Data& data, Outline& outline) : model_(model), data_(data), outline_(outline) {
    needs.read_at_start = needs.read_in_steps = std::vector<bool>(outline.inputs.size());
    needs.counter_behind.resize(outline.observations.size());
    const Declarations& declared = declarations_of(model);
    needs.interpolations = declared.interpolations;
    needs.lists = declared.lists;
    for (const Declaration& declaration : declared.all) {
      if (!declaration.counter) continue;
      needs.reads_time |= declaration.counter->period > 0;
      outline.reads_previous_observations |= !declaration.counter->observation.empty();
    }
  }

  // Traces a method without tracing its distributions, and notes what it reads, draws and assigns.
  Call inspect(Method method) {
    check_no_side_effects(model_, data_, method);
    const Trace trace(Precision::Double);
    Tracer tracer(model_, data_, nullptr);
    if (method != Method::Derive || !outline_.is_static()) tracer.set_blank_row();
    Call call = {method, Action::Inspect};
    const std::size_t since = tape_end().instruction;
    tracer.run(call);

    outline_.reads_previous_observations |= any(call.uses[Role::Observed], &Use::read_previous);
    for (std::size_t i = 0; i < outline_.inputs.size(); ++i) {
      const Use& use = call.uses[Role::Input][i];
      if (use.interpolated) outline_.interpolated[i] = needs.reads_gap = true;
      if (use.read_in_steps) needs.read_in_steps[i] = true;
      if (use.read && (method == Method::Initial || method == Method::ProposeInitial)) needs.read_at_start[i] = true;
    }
    needs.reads_time |= call.reads_time;
    needs.reads_gap |= call.reads_gap;
    for (const Outline::Option& option : tracer.options) {
      if (std::ranges::count(outline_.options, option.name, &Outline::Option::name) == 0) {
        outline_.options.push_back(option);
      }
    }
    if (method == Method::Initial) {
      const std::vector<bool> setting = tracer.sources(tracer.get(Role::State), since, Role::Parameter);
      for (std::size_t i = 0; i < setting.size(); ++i) outline_.parameters[i].sets_initial_state = setting[i];
    }
    return call;
  }

  // Traces a proposal or a look-ahead as a filter would.
  Guide guide(Method method) const {
    Guide guide;
    try {
      const Trace trace(Precision::Double);
      Tracer tracer(model_, data_, nullptr);
      tracer.set_blank_row();
      Call call = {method, method == Method::LookAhead ? Action::Score : Action::Propose};
      const std::size_t since = tape_end().instruction;
      const Vector total = {tracer.run(call)};
      for (const Use& use : call.uses[Role::State]) guide.states.push_back(use.drawn());
      guide.bounded = call.bounded;
      guide.observations = tracer.sources(total, since, Role::Observed);
      guide.previous = tracer.sources(total, since, Role::Observed, true);
      for (std::size_t i = 0; i < guide.observations.size(); ++i) {
        if (!call.uses[Role::Observed][i].read || call.uses[Role::Observed][i].drawn_by_position) {
          guide.observations[i] = false;  // A draw() skips a missing observation by itself.
        }
      }
      if (method == Method::LookAhead) return guide;
      const Vector proposed = tracer.get(Role::State);
      Call replay = {method == Method::Propose ? Method::Move : Method::Initial, Action::Score, guide.states,
                     &proposed};
      tracer.run(replay);
    } catch (const ModelError& error) {
      guide.flaw = fmt::format("{} cannot be used, because {}", name_of(method), error.what());
    }
    return guide;
  }

  // Extracts from a method the checks that the host can make of each row. If the method cannot be traced in this way it
  // has none, and the algorithm that needs the method reports why.
  RowRules rules(Call& call, Rules kind) const {
    try {
      Trace trace(Precision::Double);
      Tracer tracer(model_, data_, nullptr);
      const RowLayout layout(outline_);
      Vector row(layout.spans);
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = trace.row_input(i);
      tracer.set_row(row, layout);
      tracer.interpolated = Vector(outline_.inputs.size());
      for (std::size_t i = 0; i < outline_.inputs.size(); ++i) tracer.interpolated[i] = trace.row_input(row.size() + i);
      call.rules = kind;
      tracer.run(call);
      return RowRules(*trace.finish());
    } catch (const ModelError&) {
      return {};
    }
  }

  // Finds what the methods require of each row, and stores it in `needs`.
  void inspect_rows(const Call& initial, const Call& move, const Call& observe) {
    needs.reads_row = !outline_.observations.empty() || any(observe.uses[Role::Input], &Use::read) ||
                      observe.reads_time || observe.reads_gap;
    if (needs.reads_row && observe.rowless_factor) {
      throw ModelError(fmt::format(
          "observe() has a factor that reads nothing of the row, so its data would count once for each row: put it in "
          "branch(time() == 1, ...), or if each row needs it, add it to that row's factor ({})",
          observe.rowless_factor->text()));
    }
    if (Call moving = {Method::Move, Action::Inspect}; any(move.uses[Role::Input], &Use::read)) {
      needs.covariate_times = rules(moving, Rules::CovariateTimes);
    }
    if (Call moving = {Method::Move, Action::Sample}; any(move.uses[Role::Observed], &Use::read_previous)) {
      needs.previous_values = rules(moving, Rules::MissingValues);
    }
    Call scoring = {.method = Method::Observe, .action = Action::Score, .watched = unset_counters(initial)};
    const std::vector<Use>& observed = observe.uses[Role::Observed];
    if (scoring.watched.empty() && !any(observed, &Use::read) && !any(observed, &Use::read_previous)) return;
    needs.missing_values = rules(scoring, Rules::MissingValues);
    for (const auto& [observation, state] : scoring.watched_behind) {
      needs.counter_behind[observation] = outline_.states[state];
    }
  }

  RowNeeds needs;

 private:
  // Flags the states that are counters and that initial() does not set. The result is empty if there are none.
  std::vector<bool> unset_counters(const Call& initial) const {
    std::vector<bool> unset(outline_.states.size());
    for (const Declaration& declaration : declarations_of(model_).all) {
      for (std::size_t i = declaration.first; declaration.counter && i < declaration.first + declaration.size; ++i) {
        unset[i] = !initial.uses[Role::State][i].given_value;
      }
    }
    return std::ranges::count(unset, true) > 0 ? unset : std::vector<bool>();
  }

  const Model& model_;
  const Data& data_;
  Outline& outline_;
};

// Every option that was given must be one that the model reads.
void check_options(const Outline& outline, const ModelOptions& given) {
  std::vector<std::string> known;
  known.reserve(outline.options.size());
  for (const Outline::Option& option : outline.options) known.push_back(option.name);
  for (const auto& [name, value] : given) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError(fmt::format("{} has no option named '{}'; it has {}", outline.name, name, listed(known)));
  }
}

}  // namespace

ModelInspection::ModelInspection(const Model& model, const Data& data) {
  const Declarations& declared = declarations_of(model);
  outline = {.name = class_name(model),
             .parameters = declared.parameters,
             .states = declared.names[Role::State],
             .observations = declared.names[Role::Observed],
             .inputs = declared.names[Role::Input],
             .derived = declared.names[Role::Derived],
             .options = declared.read_options,
             .start = declared.start,
             .units = units_of(declared),
             .levels = declared.levels,
             .interpolated = std::vector<bool>(declared.names[Role::Input].size())};
  Inspector inspector(model, data, outline);
  const Call prior = inspector.inspect(Method::Prior), initial = inspector.inspect(Method::Initial),
             move = inspector.inspect(Method::Move), observe = inspector.inspect(Method::Observe);
  outline.derives_from_previous_states = any(inspector.inspect(Method::Derive).uses[Role::State], &Use::read_previous);

  for (std::size_t i = 0; i < outline.parameters.size(); ++i) {
    outline.parameters[i].has_prior = prior.uses[Role::Parameter][i].drawn();
    outline.parameters[i].improper = prior.uses[Role::Parameter][i].improper;
    outline.parameters[i].read_at_start = initial.uses[Role::Parameter][i].read;
    outline.parameters[i].read_later = move.uses[Role::Parameter][i].read || observe.uses[Role::Parameter][i].read;
  }
  for (std::size_t i = 0; i < outline.observations.size(); ++i) {
    if (observe.uses[Role::Observed][i].drawn() || observe.uses[Role::Observed][i].read) continue;
    throw ModelError(fmt::format("observe() neither draws nor reads the observation {}, so its data would be ignored",
                                 outline.observations[i]));
  }
  outline.has_prior_factor = prior.has_factor;
  weighs = observe.has_factor || any_drawn(observe, Role::Observed);
  outline.reads_gap = move.reads_gap || any(move.uses[Role::Input], &Use::interpolated);
  outline.observes_previous_states = any(observe.uses[Role::State], &Use::read_previous);
  outline.ignores_empty_rows = !observe.has_factor;

  const auto inspect_proposal = [&](Method method, Guide& guide) {
    if (!any_drawn(inspector.inspect(method), Role::State)) return false;
    guide = inspector.guide(method);
    outline.ignores_empty_rows &= std::ranges::count(guide.observations, true) > 0;
    return true;
  };
  outline.has_proposal = inspect_proposal(Method::Propose, proposal);
  outline.has_initial_proposal = inspect_proposal(Method::ProposeInitial, initial_proposal);
  const Call looking = inspector.inspect(Method::LookAhead);
  outline.has_look_ahead = looking.has_factor || any_drawn(looking, Role::Observed);
  outline.ignores_empty_rows &= !looking.has_factor;
  if (outline.has_look_ahead) look_ahead = inspector.guide(Method::LookAhead);

  check_options(outline, declared.given_options);
  inspector.inspect_rows(initial, move, observe);
  if (const auto* named = dynamic_cast<const NamedModel*>(&model)) {
    inspector.needs.starts_at_date = named->starts_at_date;
    inspector.needs.uses_dates = named->uses_dates;
  }
  outline.needs = std::make_shared<const RowNeeds>(std::move(inspector.needs));
}

}  // namespace shoal::detail
