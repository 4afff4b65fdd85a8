// The rules of the modelling language: which method may read, assign or draw which variable, and how often. A rule that
// the traced statements break is a ModelError at once. One that depends on a particle's path becomes a run-time check.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "model/tracer_frame.hpp"
#include "trace/recorder.hpp"

namespace shoal::detail {

void Tracer::refuse(const std::string& problem, const std::string& where) const {
  throw ModelError(
      fmt::format("{} {}{}", detail::name_of(frame_->call.method), problem, where.empty() ? "" : " (" + where + ")"));
}

void Tracer::check_row(const std::string& what) const {
  if (frame_->call.method == Method::Prior) {
    refuse(fmt::format("reads {}, but it may read only parameters, option() and column()", what));
  }
  if (!has_row_) refuse(fmt::format("reads {}, but here it runs for no row in particular", what));
}

void Tracer::check_readable(const Place& place) const {
  const Role role = declared(place).role;
  const Method method = frame_->call.method;
  if (role == Role::Parameter) return;
  if (role == Role::Observed || role == Role::Input || method == Method::Prior) check_row(name_of(place));
  if (role == Role::Derived && method != Method::Derive) {
    refuse(fmt::format("reads {}, which exists only in derive()", name_of(place)));
  }
  if (role == Role::Observed && (method == Method::Initial || method == Method::Move)) {
    refuse(fmt::format(
        "reads the observation {}, which comes after it: use previous() for the last row's, declare a covariate with "
        "input(), or guide the filter with {}",
        name_of(place), method == Method::Move ? "propose()" : "propose_initial()"));
  }
}

void Tracer::check_set_before_read(const Place& place) {
  const Call& call = frame_->call;
  const Role role = declared(place).role;
  if (call.bare || place.position != nullptr || uses(place)[0].assigned || uses(place)[0].drawn()) return;

  if (role == Role::Derived || (role == Role::State && starts(call.method))) {
    refuse(fmt::format("reads {} before setting it", name_of(place)));
  }
  if (role == Role::Observed && call.method == Method::Observe && call.action == Action::Sample) {
    refuse(fmt::format("reads {} before any draw of it", name_of(place)));
  }
}

void Tracer::check_assignable(const Place& place) const {
  const Method method = frame_->call.method;
  if (declared(place).role == Role::Derived ? method != Method::Derive : !starts(method) && !moves(method)) {
    refuse(fmt::format("assigns to {}, which only {} may set", name_of(place),
                       declared(place).role == Role::Derived ? "derive()" : "initial() and move()"));
  }
}

void Tracer::check_drawable(const Place& place, SourceLine where) {
  const Call& call = frame_->call;
  const Role role = declared(place).role;
  const auto refuse_draw = [&](const char* why) {
    refuse(fmt::format("draws {}{}", name_of(place), why), where.text());
  };
  if (role == Role::Parameter) {
    if (call.method != Method::Prior) refuse_draw(", but only prior() may draw a parameter");
    if (!outermost()) refuse_draw(" inside a branch or repeat: use select() in the law's arguments, or a C++ loop");
    if (uses(place)[0].drawn()) refuse_draw(" more than once");
    if (uses(place)[0].read) refuse_draw(" after reading it: draw a parameter before those that depend on it");
  } else if (role == Role::State) {
    if (!starts(call.method) && !moves(call.method)) refuse_draw(", but only initial() and move() may draw a state");
  } else if (!weighs(call.method)) {
    refuse_draw(", but only observe() may draw an observation");
  } else {
    check_row(name_of(place));
  }
}

// A prior must lie within the declared support. Otherwise it would lose mass, and the evidence would be wrong.
void Tracer::check_prior_support(const Place& place, const Support& support, const std::string& law,
                                 SourceLine where) const {
  const ParameterOutline& parameter = declarations_.parameters[index_of(place)];
  const std::string problem = fmt::format(
      "draws {} from {}, which reaches outside the support declared for it: truncate the law, or declare no support",
      parameter.name, law);
  const bool below = std::isfinite(parameter.lower), above = std::isfinite(parameter.upper);
  if ((below && !support.lower) || (above && !support.upper) ||
      (parameter.kind != Support::Kind::Continuous && parameter.kind != support.kind)) {
    refuse(problem, where.text());
  }
  if (below && support.lower) require(*support.lower >= parameter.lower, "prior() " + problem, where);
  if (above && support.upper) require(*support.upper <= parameter.upper, "prior() " + problem, where);
}

void Tracer::check_finished_call() const {
  const Call& call = frame_->call;
  if (weighs(call.method)) check_single_draws(Role::Observed);
  if (call.given != nullptr || call.action == Action::Propose) check_single_draws(Role::State);
  if (call.method == Method::Move && in_single()) check_counts_fit();
  if (call.method == Method::Initial) check_all_set(Role::State);
  if (call.method == Method::Derive) check_all_set(Role::Derived);
}

// A density needs each state drawn exactly once, and each observation at most once. What the statements show is checked
// here. Draws that depend on the path taken are counted at run time.
void Tracer::check_single_draws(Role role) const {
  const Call& call = frame_->call;
  const Vector draws = gather(frame_->draws, role);
  for (std::size_t i = 0; i < draws.size(); ++i) {
    const Use& use = call.uses[role][i];
    const std::string& name = declarations_.names[role][i];
    const bool state = role == Role::State;
    if (state && !(call.chosen.empty() ? use.drawn() || call.method == Method::Move : call.chosen[i])) continue;
    if (!frame_->in_retracing) {
      if (use.drawn_twice()) refuse(fmt::format("draws {} more than once", name));
      if (state && !use.drawn()) {
        refuse(use.assigned ? fmt::format("assigns {0} instead of setting it by draw({0}, law)", name)
                            : fmt::format("does not set {0} by draw({0}, law)", name));
      }
      if (state && use.assigned_after_draw) refuse(fmt::format("changes {} after its draw", name));
      if (state && use.branch_draws == 1 && !use.drawn_by_position)
        refuse(fmt::format("draws {} in one branch only", name));
    }
    if (!use.needs_counting()) continue;
    const Real& count = draws[static_cast<std::ptrdiff_t>(i)];
    require(state ? count == 1 : count <= 1,
            fmt::format("{} must draw {} {} once", detail::name_of(call.method), name, state ? "exactly" : "at most"),
            nowhere);
  }
}

void Tracer::check_counts_fit() const {
  const std::vector<Slot> states = slots_of(values_, Role::State);
  const std::vector<bool> counts = running_counts(states, frame_->start);
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (!counts[i]) continue;
    require(!(abs(read_slot(states[i])) >= 1 / roundoff()),
            fmt::format("move() adds whole numbers to {}, so it{}", declarations_.names[Role::State][i], count_limit()),
            nowhere);
  }
}

// Checks that the method sets every variable of one kind (its `role`), such as every state. One that is set only in a
// branch or loop is checked at run time.
void Tracer::check_all_set(Role role) const {
  const Vector values = get(role);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Use& use = frame_->call.uses[role][i];
    const std::string& name = declarations_.names[role][i];
    if (!use.assigned && !use.drawn()) refuse(fmt::format("never sets {}", name));
    if (use.certainly_set) continue;
    require(!isnan(values[static_cast<std::ptrdiff_t>(i)]),
            fmt::format("{} left {} unset, or NaN", detail::name_of(frame_->call.method), name), nowhere);
  }
}

// Whether a static model's factor takes its data from a Table or from column(), and reads nothing of the row.
bool Tracer::ignores_row(const Real& log_factor) const {
  const auto& names = declarations_.names;
  if (!names[Role::State].empty() || names[Role::Observed].size() + names[Role::Input].size() == 0) return false;
  const Sources origins({log_factor}, frame_->start);
  const bool has_data = origins.reads_table() || declarations_.asked_for_columns;
  if (!(origins.has_density() && has_data) && !(origins.reads_table() && declarations_.asked_for_columns)) return false;
  const auto reads = [&](const Vector& numbers) {
    return std::ranges::any_of(shoal::slots_of(numbers), [&](Slot slot) { return origins.involve(slot); });
  };
  for (std::size_t d = 0; d < values_.size(); ++d) {
    if (declarations_.all[d].role != Role::Parameter && (reads(values_[d]) || reads(previous_[d]))) return false;
  }
  return !reads(row_);
}

// Records whether the density of the observations `own` depends on one of the states in Call::watched. For a factor,
// `own` is empty, and the observations that the factor reads are used.
void Tracer::note_watched(const Real& density, const std::vector<Place>& own) {
  Call& call = frame_->call;
  if (call.watched.empty()) return;
  const std::vector<bool> states = sources({density}, frame_->start, Role::State);
  std::size_t state = 0;
  while (state < states.size() && !(states[state] && call.watched[state])) ++state;
  if (state == states.size()) return;
  std::vector<bool> observations = own.empty() ? sources({density}, frame_->start, Role::Observed)
                                               : std::vector<bool>(declarations_.names[Role::Observed].size());
  for (const Place& place : own) {
    std::fill_n(observations.begin() + static_cast<std::ptrdiff_t>(index_of(place)), uses(place).size(), true);
  }
  for (std::size_t i = 0; i < observations.size(); ++i) {
    if (observations[i]) call.watched_behind.emplace(i, state);
  }
}

}  // namespace shoal::detail
