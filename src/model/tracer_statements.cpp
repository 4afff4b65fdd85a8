// What each statement of a model records: reading, assigning, draw(), factor(), previous() and missing(). The same
// draw() samples or evaluates a density, as the call's Action asks.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "model/observation_moments.hpp"
#include "model/tracer_frame.hpp"
#include "trace/overflow_scope.hpp"

namespace shoal::detail {
namespace {

bool has_bound(const Support& support) { return !support.periodic && (support.lower || support.upper); }

// Assigns to the element at `place`, where `arrays` has one Vector for each declaration.
void store(std::vector<Vector>& arrays, const Place& place, const Real& value) {
  Vector& array = arrays[place.declaration];
  if (place.position != nullptr) {
    array[*place.position] = value;
  } else {
    array[static_cast<std::ptrdiff_t>(place.element)] = value;
  }
}

// Returns `value`, tagged on the tape so that the analysis of missing values can find it. `message` is the error for a
// row that cannot be scored.
Real guarded(const Real& value, const Real& shown, Tag tag, const std::string& message, SourceLine where) {
  Recorder& recorder = *Recorder::active();
  const Real valid = 1;
  return recorder.value({.op = Op::Guard,
                         .in = {recorder.read(value), recorder.read(valid), recorder.read(shown)},
                         .index = recorder.message(message, where),
                         .value = value_of(tag)});
}

}  // namespace

Real Tracer::read(const Place& place) {
  check_readable(place);
  check_set_before_read(place);
  const Role role = declared(place).role;
  for (Use& use : uses(place)) use.read = true;
  frame_->read_data |= role == Role::Observed;
  return role == Role::Input ? read_input(place) : load(values_, place);
}

void Tracer::assign(const Place& place, const Real& value) {
  check_assignable(place);
  for (Use& use : uses(place)) {
    use.assigned = use.given_value = true;
    use.assigned_after_draw |= counts_uses() && use.drawn();
    use.certainly_set |= outermost() && place.position == nullptr;
  }
  store(values_, place, value);
}

Action Tracer::begin_draw(const Place& place, SourceLine where) {
  const Call& call = frame_->call;
  const Role role = declared(place).role;
  check_drawable(place, where);

  for (Use& use : uses(place)) {
    use.given_value = true;
    if (place.position != nullptr) {
      use.drawn_by_position = true;
    } else if (!counts_uses()) {
      use.drawn_in_loop = true;
    } else {
      ++(outermost() ? use.draws : use.branch_draws);
      use.certainly_set |= outermost();
    }
  }
  if (role != Role::Parameter) store(frame_->draws, place, load(frame_->draws, place) + 1);

  if (role == Role::State && call.method == Method::LookAhead && call.action != Action::Inspect) return Action::Sample;
  if (call.chosen.empty()) return call.action;
  const auto first = call.chosen.begin() + static_cast<std::ptrdiff_t>(index_of(place));
  const auto count = std::count(first, first + std::ssize(uses(place)), true);
  if (count != 0 && count != std::ssize(uses(place))) {
    refuse(fmt::format("draws {} by position, so a proposal must draw all of it", name_of(place)), where.text());
  }
  return count != 0 ? call.action : role == Role::Parameter ? Action::Keep : Action::Sample;
}

// The proper distribution that this call uses in place of an improper prior, or null.
template <class Law>
std::shared_ptr<const Law> Tracer::substitute_for(const Law& law, const Place& place) {
  if (declared(place).role != Role::Parameter) return nullptr;
  auto substitute = law.proper_substitute(declarations_.parameters[index_of(place)].value);
  uses(place)[0].improper = substitute != nullptr;
  return frame_->call.difference != nullptr ? substitute : nullptr;
}

// Adds the log density of a parameter or a state to the sums that the call asks for.
template <class Law, class Value>
void Tracer::add_density(Action action, const Law& law, const Law* substitute, const Value& value, SourceLine where) {
  if (substitute != nullptr) {
    frame_->call.difference->only_in_prior += log_density(law, value, where);
    frame_->call.difference->only_in_start += log_density(*substitute, value, where);
  } else if (action != Action::Sample) {
    frame_->total += log_density(law, value, where);
  }
}

void Tracer::draw(const Place& place, const Distribution& law, SourceLine where) {
  const Action action = begin_draw(place, where);
  const Role role = declared(place).role;
  if (action == Action::Keep) return;
  if (role == Role::Parameter) check_prior_support(place, law.support(), law.name(), where);
  const auto substitute = substitute_for(law, place);
  if (action == Action::Inspect) {
    if (role == Role::State) store(values_, place, 0);
    return;
  }

  if (action == Action::Propose) frame_->call.bounded |= has_bound(law.support());
  Real value = action != Action::Score ? shoal::draw(substitute ? *substitute : law, where)
                                       : load(role == Role::State ? frame_->given : values_, place);
  if (const ModelTrace::Chooser* choose = frame_->call.choose) value = (*choose)(index_of(place), 1, law.support())[0];
  if (action == Action::Score && role == Role::Observed) {
    if (frame_->call.moments != nullptr) return store_moments(place, moments_of_observation(law, where));
    const bool certain = place.position == nullptr && !complete.empty() && complete[index_of(place)];
    const Real own = tagged(value, Tag::Scored);
    const Real term = scored(log_density(law, own, where), certain ? Bool(true) : !isnan(own), {place}, where);
    add_term(term, own, Tag::DrawnTerm, "the observation " + name_of(place), where);
    return;
  }
  add_density(action, law, substitute.get(), value, where);
  if (Support turn = action == Action::Score && role == Role::Parameter ? law.support() : Support(); turn.periodic) {
    turn.periodic = false;  // A periodic prior is confined to one turn, or its total mass would be infinite.
    frame_->total += select(turn.contains(value), 0, -INFINITY);
  }
  store(values_, place, value);
  if (role == Role::Parameter) frame_->drawn_at[index_of(place)] = tape_end().instruction;
}

void Tracer::draw(const std::vector<Drawn>& places, const Multivariate& law, SourceLine where) {
  if (places.size() != law.size() || places.empty()) {
    refuse(fmt::format("draws {} variables from a {} of {}", places.size(), law.name(), law.size()), where.text());
  }
  const Role role = declared(places[0]).role;
  Action action = Action::Inspect;
  for (const Place& place : places) {
    const Action before = std::exchange(action, begin_draw(place, where));
    if (&place != places.data() && (action != before || declared(place).role != role)) {
      refuse(fmt::format("draws {} and {} together, so they must be of one kind, and be held or proposed together",
                         name_of(places[0]), name_of(place)),
             where.text());
    }
    if (role == Role::Parameter) check_prior_support(place, law.support(), law.name(), where);
    if (action == Action::Inspect && role == Role::State) store(values_, place, 0);
  }
  if (action == Action::Keep) return;
  const auto substitute = substitute_for(law, places[0]);
  if (action == Action::Inspect) return;

  if (action == Action::Propose) frame_->call.bounded |= has_bound(law.support());
  Vector values = action != Action::Score ? shoal::draw(substitute ? *substitute : law, where) : Vector(places.size());
  for (std::size_t i = 0; action == Action::Score && i < places.size(); ++i) {
    values[i] = load(role == Role::State ? frame_->given : values_, places[i]);
  }
  if (const ModelTrace::Chooser* choose = frame_->call.choose) {
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (index_of(places[i]) == index_of(places[0]) + i) continue;
      refuse(fmt::format("draws {} together with others: declare them side by side, in that order", name_of(places[i])),
             where.text());
    }
    values = (*choose)(index_of(places[0]), places.size(), law.support());
  }
  if (frame_->call.moments != nullptr) {
    const std::vector<MeanVariance> moments = moments_of_observations(law, values, where);
    for (std::size_t i = 0; i < places.size(); ++i) store_moments(places[i], moments.at(i));
    return;
  }
  if (action == Action::Score && role == Role::Observed) {
    Vector own(values.size());
    Bool any = false;
    for (std::size_t i = 0; i < own.size(); ++i) any = any || !isnan(own[i] = tagged(values[i], Tag::Scored));
    const Real term = scored(log_marginal_density(law, own, where), any, {places.begin(), places.end()}, where);
    add_term(term, any, Tag::DrawnTerm, "the joint observation of " + name_of(places[0]) + " and others", where);
    return;
  }
  add_density(action, law, substitute.get(), values, where);
  for (std::size_t i = 0; i < places.size(); ++i) {
    store(values_, places[i], values[i]);
    if (role == Role::Parameter) frame_->drawn_at[index_of(places[i])] = tape_end().instruction;
  }
}

// The term that the observations `own` add to the log weight, which is 0 unless they are `present`. If their
// distribution depends on other observations, those must be present too.
Real Tracer::scored(const Real& density, const Bool& present, const std::vector<Place>& own, SourceLine where) {
  note_watched(density, own);
  if (frame_->call.rules == Rules::None) return select(present, density, 0);
  return guarded(
      density, present, Tag::Law,
      fmt::format("the law of {} uses another observation, which must be present or be tested with missing()",
                  name_of(own[0])),
      where);
}

// Whether a factor in prior() counts in this part of a panel's prior.
bool Tracer::is_in_part(const Real& log_factor, const PriorPart& part) const {
  for (std::size_t i = 0; i < part.per_unit.size(); ++i) {
    if (!part.per_unit[i]) continue;
    const auto drawn = frame_->drawn_at.find(i);
    const std::size_t since = drawn != frame_->drawn_at.end() ? drawn->second : frame_->start;
    if (sources({log_factor}, since, Role::Parameter)[i]) return part.of_unit;
  }
  return !part.of_unit;
}

// Adds a term to the log-likelihood. `observed` is computed from the observations that the term is for.
void Tracer::add_term(const Real& term, const Real& observed, Tag tag, const std::string& name, SourceLine where) {
  frame_->total += frame_->call.tags_terms ? guarded(term, observed, tag, name, where) : term;
}

void Tracer::store_moments(const Place& place, const MeanVariance& moments) {
  const Bool present = !isnan(load(values_, place));
  store(frame_->means, place, select(present, moments.mean, 0));
  store(frame_->variances, place, select(present, moments.variance, NAN));
}

void Tracer::factor(const Real& log_factor, SourceLine where) {
  Call& call = frame_->call;
  if (!weighs(call.method) && call.method != Method::Prior) {
    refuse("calls factor(), which belongs in observe() or prior()", where.text());
  }
  if (call.action == Action::Sample && call.difference == nullptr) {
    refuse("calls factor(), which has no sampler", where.text());
  }
  if (call.moments != nullptr) refuse("calls factor(), which gives no mean and variance", where.text());
  call.has_factor = true;
  if (call.bare || (call.difference != nullptr && !is_in_part(log_factor, call.difference->part))) return;

  if (call.action == Action::Inspect && ignores_row(log_factor)) call.rowless_factor = where;
  note_watched(log_factor, {});
  const Real kept = guarded(log_factor, 0, Tag::Factor,
                            "a factor reads an observation that is missing together with one that is present, which "
                            "would be lost: test it with missing(), or give each observation a factor of its own",
                            where);
  // A factor of +infinity stays an error in an OverflowScope, since it means that the likelihood is unbounded.
  const Bool valid = OverflowScope::is_active() ? kept != INFINITY : kept < INFINITY;
  const Real term = checked(kept, valid, "factor: a log factor must be a number below infinity", kept, where);
  if (call.difference != nullptr) return void(call.difference->only_in_prior += term);
  add_term(term, term, Tag::FactorTerm, "a factor", where);
}

Real Tracer::previous(const Place& place, const Real& first_value) {
  check_row(fmt::format("previous({})", name_of(place)));
  uses(place)[0].read_previous = true;
  frame_->read_data |= declared(place).role == Role::Observed;
  if (starts(frame_->call.method)) return first_value;
  return select(row(RowLayout::index) == 0, first_value, load(previous_, place));
}

Bool Tracer::missing(const Place& place) {
  check_readable(place);
  const Call& call = frame_->call;
  if (call.method == Method::Observe && call.action == Action::Sample) return false;
  return ask_missing(load(values_, place));
}

// Tags the method's results for the pass over missing values. Looking for NaN afterwards would not do, because a
// comparison turns a missing value into false.
void Tracer::tag_results() {
  const Call& call = frame_->call;
  if (call.method == Method::Move && call.rules == Rules::MissingValues) {
    guarded(sum(get(Role::State)), 1, Tag::Law, "move() uses it through previous(): test it with missing()", nowhere);
  }
  if (call.method != Method::Derive) return;
  Vector results = get(Role::Derived);
  for (Real& result : results) result = tagged(result, Tag::Reported);
  set(Role::Derived, results);
}

}  // namespace shoal::detail
