#include "model/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

#include "distribution/limits.hpp"
#include "model/covariate_times.hpp"
#include "model/sources.hpp"
#include "model/tracer_frame.hpp"
#include "trace/running_counts.hpp"
#include "trace/switches.hpp"

namespace shoal::detail {
namespace {

constexpr std::array<std::pair<const char*, void (Model::*)()>, 8> methods = {{
    {"prior()", &Model::prior},
    {"initial()", &Model::initial},
    {"move()", &Model::move},
    {"observe()", &Model::observe},
    {"derive()", &Model::derive},
    {"propose()", &Model::propose},
    {"propose_initial()", &Model::propose_initial},
    {"look_ahead()", &Model::look_ahead},
}};

bool has_bound(const Support& support) { return !support.periodic && (support.lower || support.upper); }

void store(std::vector<Vector>& arrays, const Place& place, const Real& value) {
  Vector& array = arrays[place.declaration];
  if (place.position != nullptr) {
    array[*place.position] = value;
  } else {
    array[static_cast<std::ptrdiff_t>(place.element)] = value;
  }
}

// `value`, marked for the pass over missing values, with what to say if a row cannot be scored.
Real guarded(const Real& value, const Real& shown, Tag tag, const std::string& message, SourceLine where) {
  Recorder& recorder = *Recorder::active();
  const Real valid = 1;
  return recorder.value({.op = Op::Guard,
                         .in = {recorder.read(value), recorder.read(valid), recorder.read(shown)},
                         .index = recorder.message(message, where),
                         .value = value_of(tag)});
}

}  // namespace

const char* name_of(Method method) { return methods.at(static_cast<std::size_t>(method)).first; }

Tracer::Tracer(const Model& model, const Data& data, const Rows* rows)
    : model_(model),
      declarations_(declarations_of(model)),
      data_(data),
      rows_(rows),
      row_(rows != nullptr ? rows->layout.width : RowLayout::observations) {
  values_.reserve(declarations_.all.size());
  previous_.reserve(declarations_.all.size());
  for (const Declaration& declaration : declarations_.all) {
    values_.emplace_back(declaration.size, NAN);
    previous_.emplace_back(declaration.role == Role::State || declaration.role == Role::Observed ? declaration.size : 0,
                           NAN);
  }
}

Tracer* Tracer::of(const Model& model) {
  return innermost_tracer != nullptr && &innermost_tracer->model_ == &model ? innermost_tracer : nullptr;
}

Tracer& Tracer::current(const Model* model, const char* what) {
  if (innermost_tracer != nullptr && (model == nullptr || &innermost_tracer->model_ == model)) return *innermost_tracer;
  throw ModelError(fmt::format("{} can be used only in its own model's methods, while shoal calls them", what));
}

Vector Tracer::gather(const std::vector<Vector>& from, Role role) const {
  Vector values(declarations_.names[role].size());
  for (std::size_t d = 0; d < from.size(); ++d) {
    const Declaration& declaration = declarations_.all[d];
    if (declaration.role == role) std::ranges::copy(from[d], values.begin() + declaration.first);
  }
  return values;
}

void Tracer::scatter(std::vector<Vector>& to, Role role, const Vector& values) const {
  if (values.size() != declarations_.names[role].size()) {
    throw InputError(
        fmt::format("{} values were given for {} variables", values.size(), declarations_.names[role].size()));
  }
  for (std::size_t d = 0; d < to.size(); ++d) {
    const Declaration& declaration = declarations_.all[d];
    if (declaration.role == role) std::copy_n(values.begin() + declaration.first, declaration.size, to[d].begin());
  }
}

void Tracer::set_row(const Vector& row, const RowLayout& layout) {
  has_row_ = true;
  const auto part = [&](std::size_t first, std::size_t last) {
    return Vector(std::vector<Real>(row.begin() + first, row.begin() + last));
  };
  row_ = rows_ != nullptr ? row : part(0, RowLayout::observations);
  set(Role::Observed, part(RowLayout::observations, layout.inputs));
  set(Role::Input, part(layout.inputs, layout.previous));
  if (layout.spans > layout.previous) set_previous(Role::Observed, part(layout.previous, layout.spans));
}

void Tracer::reset_counters() {
  for (std::size_t d = 0; d < values_.size(); ++d) {
    if (declarations_.all[d].counter) std::ranges::fill(values_[d], Real(0));
  }
}

std::vector<bool> Tracer::sources(const Vector& values, std::size_t since, Role role, bool previous) const {
  const Sources origins(values, since);
  std::vector<bool> found;
  for (std::size_t d = 0; d < values_.size(); ++d) {
    if (declarations_.all[d].role != role) continue;
    for (const Real& element : previous ? previous_[d] : values_[d]) found.push_back(origins.rely_on(element));
  }
  return found;
}

Real Tracer::run(Call& call) {
  const Method method = call.method;
  const bool simulating = method == Method::Observe && call.action == Action::Sample;
  if (starts(method) || simulating || method == Method::Derive) {
    const Role role = starts(method) ? Role::State : simulating ? Role::Observed : Role::Derived;
    set(role, Vector(declarations_.names[role].size(), NAN));
  }
  if (moves(method)) set_previous(Role::State, get(Role::State));
  if (starts(method) || moves(method)) reset_counters();

  Frame frame(*this, call);
  frame.given.reserve(values_.size());
  frame.draws.reserve(values_.size());
  for (const Declaration& declaration : declarations_.all) {
    call.uses[declaration.role].resize(declarations_.names[declaration.role].size());
    const bool state = declaration.role == Role::State;
    frame.given.emplace_back(state && call.given != nullptr ? declaration.size : 0);
    frame.draws.emplace_back(state || declaration.role == Role::Observed ? declaration.size : 0);
    for (std::size_t i = 0; declaration.counter && starts(method) && i < declaration.size; ++i) {
      call.uses[Role::State][declaration.first + i] = {.assigned = true, .certainly_set = true};
    }
  }
  if (call.given != nullptr) scatter(frame.given, Role::State, *call.given);

  const TapePlace start = tape_end();
  // A method only records, so calling it leaves the model as it was.
  (const_cast<Model&>(model_).*methods.at(static_cast<std::size_t>(method)).second)();
  if (call.bare) return frame.total;

  call.random = draws_since(frame.start);
  if (frame.read_data) tag_results();
  rewrite(start);
  if (call.rules != Rules::None) return 0;
  if (weighs(method)) check_single_draws(Role::Observed);
  if (call.given != nullptr || call.action == Action::Propose) check_single_draws(Role::State);
  if (method == Method::Move && in_single()) check_counts_fit();
  if (method == Method::Initial) check_all_set(Role::State);
  if (method == Method::Derive) check_all_set(Role::Derived);
  return frame.total;
}

std::vector<Slot> Tracer::slots_of(const std::vector<Vector>& from, Role role) const {
  std::vector<Slot> slots;
  for (std::size_t d = 0; d < from.size(); ++d) {
    if (declarations_.all[d].role != role) continue;
    for (const Real& element : from[d]) slots.push_back(Recorder::active()->read(element));
  }
  return slots;
}

// What needs the whole of a method's tape: switches on time(), missing values, and the rules for rows.
void Tracer::rewrite(TapePlace start) {
  const Call& call = frame_->call;
  RowSlots slots = {slots_of(values_, Role::Observed), slots_of(previous_, Role::Observed),
                    slots_of(values_, Role::Input)};
  const std::size_t inputs = slots.others.size();
  for (const Vector* numbers : {&row_, &interpolated}) {
    for (const Real& number : *numbers) slots.others.push_back(Recorder::active()->read(number));
  }
  if (call.rules == Rules::MissingValues) return keep_missing_value_rules(start, slots);
  if (call.rules == Rules::CovariateTimes) {
    return keep_covariate_time_rules(start, slots.others,
                                     {slots.others[inputs + RowLayout::from], slots.others[inputs + RowLayout::to]});
  }
  if (call.action == Action::Inspect) return;
  const bool may_lack = complete.empty() || std::ranges::count(complete, false) > 0;
  if ((call.has_factor || call.method == Method::Derive) && frame_->read_data && may_lack)
    drop_missing_terms(start, slots);
  if (!call.reads_time) return;
  const auto rounding = [&] { return 0x1p-49 * (abs(row(RowLayout::from)) + abs(row(RowLayout::to))); };
  snap_to_switches(start, Tag::RowTime, SIZE_MAX, rounding, slots_of(values_, Role::State));
}

// What the statements show is checked now. What depends on the path taken is counted as the particle runs.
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
  std::vector<const Real*> states;
  for (std::size_t d = 0; d < values_.size(); ++d) {
    if (declarations_.all[d].role != Role::State) continue;
    for (const Real& element : values_[d]) states.push_back(&element);
  }
  const std::vector<bool> counts = running_counts(states, frame_->start);
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (!counts[i]) continue;
    require(!(abs(*states[i]) >= 1 / roundoff()),
            fmt::format("move() adds whole numbers to {}, so it{}", declarations_.names[Role::State][i], count_limit()),
            nowhere);
  }
}

// A comparison would take a missing value for false, and leave no NaN to be found later.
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

// What the observations `own` add to the log weight. Their law may depend on others, which must then be present.
Real Tracer::scored(const Real& density, const Bool& present, const std::vector<Place>& own, SourceLine where) {
  note_watched(density, own);
  if (frame_->call.rules == Rules::None) return select(present, density, 0);
  return guarded(
      density, present, Tag::Law,
      fmt::format("the law of {} uses another observation, which must be present or be tested with missing()",
                  name_of(own[0])),
      where);
}

// A factor has no observations of its own, so it stands for those that it reads.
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

void Tracer::refuse(const std::string& problem, const std::string& where) const {
  throw ModelError(
      fmt::format("{} {}{}", detail::name_of(frame_->call.method), problem, where.empty() ? "" : " (" + where + ")"));
}

std::string Tracer::name_of(const Place& place) const {
  const Declaration& declaration = declared(place);
  return place.position != nullptr ? declaration.name : declarations_.names[declaration.role][index_of(place)];
}

std::span<Use> Tracer::uses(const Place& place) {
  const Declaration& declaration = declared(place);
  return std::span(frame_->call.uses[declaration.role])
      .subspan(index_of(place), place.position != nullptr ? declaration.size : 1);
}

// A loop's body is traced twice, and only the first time counts.
bool Tracer::counts_uses() const { return frame_->in_retracing || !retracing(); }
bool Tracer::outermost() const { return nesting_depth() == frame_->depth; }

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

Real Tracer::read(const Place& place) {
  check_readable(place);
  const Call& call = frame_->call;
  const Role role = declared(place).role;
  if (!call.bare && place.position == nullptr && !uses(place)[0].assigned && !uses(place)[0].drawn()) {
    if (role == Role::Derived || (role == Role::State && starts(call.method))) {
      refuse(fmt::format("reads {} before setting it", name_of(place)));
    }
    if (role == Role::Observed && call.method == Method::Observe && call.action == Action::Sample) {
      refuse(fmt::format("reads {} before any draw of it", name_of(place)));
    }
  }
  for (Use& use : uses(place)) use.read = true;
  frame_->read_data |= role == Role::Observed;
  return role == Role::Input ? read_input(place) : load(values_, place);
}

void Tracer::assign(const Place& place, const Real& value) {
  const Method method = frame_->call.method;
  if (declared(place).role == Role::Derived ? method != Method::Derive : !starts(method) && !moves(method)) {
    refuse(fmt::format("assigns to {}, which only {} may set", name_of(place),
                       declared(place).role == Role::Derived ? "derive()" : "initial() and move()"));
  }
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
  if (count != 0 && count != std::ssize(uses(place))) refuse_draw(" by position, so a proposal must draw all of it");
  return count != 0 ? call.action : role == Role::Parameter ? Action::Keep : Action::Sample;
}

// A prior that spilled over the declared support would lose mass there, and the evidence would be wrong.
void Tracer::check_prior_support(const Place& place, const Support& support, const std::string& law,
                                 SourceLine where) const {
  if (declared(place).role != Role::Parameter) return;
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

void Tracer::draw(const Place& place, const Distribution& law, SourceLine where) {
  const Action action = begin_draw(place, where);
  const Role role = declared(place).role;
  if (action == Action::Keep) return;
  if (role == Role::Parameter) check_prior_support(place, law.support(), law.name(), where);
  if (action == Action::Inspect) {
    if (role == Role::State) store(values_, place, 0);
    return;
  }

  if (action == Action::Propose) frame_->call.bounded |= has_bound(law.support());
  Real value =
      action != Action::Score ? shoal::draw(law, where) : load(role == Role::State ? frame_->given : values_, place);
  if (const ModelTrace::Chooser* choose = frame_->call.choose) value = (*choose)(index_of(place), 1, law.support())[0];
  if (action == Action::Score && role == Role::Observed) {
    const bool certain = place.position == nullptr && !complete.empty() && complete[index_of(place)];
    const Real own = tagged(value, Tag::Scored);
    frame_->total += scored(log_density(law, own, where), certain ? Bool(true) : !isnan(own), {place}, where);
    return;
  }
  if (action != Action::Sample) frame_->total += log_density(law, value, where);
  if (Support turn = action == Action::Score && role == Role::Parameter ? law.support() : Support(); turn.periodic) {
    turn.periodic = false;  // a prior over every turn would have no finite mass
    frame_->total += select(turn.contains(value), 0, -INFINITY);
  }
  store(values_, place, value);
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
  if (action == Action::Keep || action == Action::Inspect) return;

  if (action == Action::Propose) frame_->call.bounded |= has_bound(law.support());
  Vector values = action != Action::Score ? shoal::draw(law, where) : Vector(places.size());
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
  if (action == Action::Score && role == Role::Observed) {
    Vector own(values.size());
    Bool any = false;
    for (std::size_t i = 0; i < own.size(); ++i) any = any || !isnan(own[i] = tagged(values[i], Tag::Scored));
    frame_->total += scored(log_marginal_density(law, own, where), any, {places.begin(), places.end()}, where);
    return;
  }
  if (action != Action::Sample) frame_->total += log_density(law, values, where);
  for (std::size_t i = 0; i < places.size(); ++i) store(values_, places[i], values[i]);
}

void Tracer::factor(const Real& log_factor, SourceLine where) {
  Call& call = frame_->call;
  if (!weighs(call.method)) refuse("calls factor(), which belongs in observe()", where.text());
  if (call.action == Action::Sample) refuse("calls factor(), which has no sampler", where.text());
  call.has_factor = true;
  if (call.bare) return;

  if (call.action == Action::Inspect && ignores_row(log_factor)) call.rowless_factor = where;
  note_watched(log_factor, {});
  const Real kept = guarded(log_factor, 0, Tag::Factor,
                            "a factor reads an observation that is missing together with one that is present, which "
                            "would be lost: test it with missing(), or give each observation a factor of its own",
                            where);
  frame_->total += checked(kept, kept < INFINITY, "factor: a log factor must be a number below infinity", kept, where);
}

// Whether a static model's factor takes its data from a Table or from column(), and reads nothing of the row.
bool Tracer::ignores_row(const Real& log_factor) const {
  const auto& names = declarations_.names;
  if (!names[Role::State].empty() || names[Role::Observed].size() + names[Role::Input].size() == 0) return false;
  const Sources origins({log_factor}, frame_->start);
  const bool has_data = origins.reads_table() || declarations_.asked_for_columns;
  if (!(origins.has_density() && has_data) && !(origins.reads_table() && declarations_.asked_for_columns)) return false;
  const auto reads = [&](const Vector& numbers) {
    return std::ranges::any_of(numbers, [&](const Real& number) { return origins.involve(number); });
  };
  for (std::size_t d = 0; d < values_.size(); ++d) {
    if (declarations_.all[d].role != Role::Parameter && (reads(values_[d]) || reads(previous_[d]))) return false;
  }
  return !reads(row_);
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

}  // namespace shoal::detail
