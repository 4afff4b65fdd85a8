// Stores a model's variables, runs one of its methods, and applies the passes that rewrite the method's tape.

#include "model/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

#include "model/covariate_times.hpp"
#include "model/sources.hpp"
#include "model/tracer_frame.hpp"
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

std::vector<bool> Tracer::sources(const Vector& values, std::size_t since, Role role, bool previous) const {
  const Sources origins(values, since);
  std::vector<bool> found;
  for (const Slot slot : slots_of(previous ? previous_ : values_, role)) found.push_back(origins.rely_on(slot));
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
  if (starts(method) || moves(method)) reset_counters(method);

  Frame frame(*this, call);
  frame.given.reserve(values_.size());
  frame.draws.reserve(values_.size());
  frame.means.reserve(values_.size());
  frame.variances.reserve(values_.size());
  for (const Declaration& declaration : declarations_.all) {
    call.uses[declaration.role].resize(declarations_.names[declaration.role].size());
    const bool state = declaration.role == Role::State;
    frame.given.emplace_back(state && call.given != nullptr ? declaration.size : 0);
    frame.draws.emplace_back(state || declaration.role == Role::Observed ? declaration.size : 0);
    if (call.moments != nullptr) {
      frame.means.emplace_back(declaration.role == Role::Observed ? declaration.size : 0);
      frame.variances.emplace_back(frame.means.back().size(), NAN);
    }
    for (std::size_t i = 0; declaration.counter && starts(method) && i < declaration.size; ++i) {
      call.uses[Role::State][declaration.first + i] = {.assigned = true, .certainly_set = true};
    }
  }
  if (call.given != nullptr) scatter(frame.given, Role::State, *call.given);

  const TapePlace start = tape_end();
  // A method only records operations, so calling it does not change the model.
  (const_cast<Model&>(model_).*methods.at(static_cast<std::size_t>(method)).second)();
  if (call.bare) return frame.total;

  call.random = draws_since(frame.start);
  if (frame.read_data) tag_results();
  rewrite(start);
  if (call.rules != Rules::None) return 0;
  check_finished_call();
  if (call.moments != nullptr) {
    const Vector means = gather(frame.means, Role::Observed), variances = gather(frame.variances, Role::Observed);
    for (std::size_t i = 0; i < means.size(); ++i) call.moments->push_back({means[i], variances[i]});
  }
  return frame.total;
}

std::vector<Slot> Tracer::slots_of(const std::vector<Vector>& from, Role role) const {
  std::vector<Slot> slots;
  for (std::size_t d = 0; d < from.size(); ++d) {
    if (declarations_.all[d].role == role) std::ranges::copy(shoal::slots_of(from[d]), std::back_inserter(slots));
  }
  return slots;
}

// Runs the rewrites that need the method's whole tape: extracting the checks of rows, dropping the terms of missing
// observations, and making comparisons of time() tolerate rounding.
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

std::string Tracer::name_of(const Place& place) const {
  const Declaration& declaration = declared(place);
  return place.position != nullptr ? declaration.name : declarations_.names[declaration.role][index_of(place)];
}

std::span<Use> Tracer::uses(const Place& place) {
  const Declaration& declaration = declared(place);
  return std::span(frame_->call.uses[declaration.role])
      .subspan(index_of(place), place.position != nullptr ? declaration.size : 1);
}

// Whether this statement is being traced for the first time. A loop's body is traced twice, and must count once.
bool Tracer::counts_uses() const { return frame_->in_retracing || !retracing(); }
bool Tracer::outermost() const { return nesting_depth() == frame_->depth; }

}  // namespace shoal::detail
