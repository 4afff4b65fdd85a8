// Binds a model to its data, and finds out which algorithms can run it.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/error.hpp>

#include "model/checks.hpp"
#include "model/inspection.hpp"
#include "model/row_order.hpp"
#include "model/tracer.hpp"

namespace shoal {
namespace {

using detail::Action;
using detail::Method;
using Reason = std::optional<std::string>;

Reason unless(bool condition, const char* reason) { return condition ? Reason() : reason; }

// Traces a method as an algorithm would, and returns the reason if that fails.
Reason attempt(const BoundModel& model, Method method, Action action, bool may_be_random, bool starting = false) {
  try {
    const Trace trace(Precision::Double);
    detail::Tracer tracer(model.model(), model.data(), nullptr);
    tracer.set_blank_row();
    const Vector states(model.outline().states.size());
    const bool scores_states = action == Action::Score && (method == Method::Initial || method == Method::Move);
    detail::Call call = {.method = method, .action = action, .given = scores_states ? &states : nullptr};
    detail::PriorDifference difference;
    if (starting) call.difference = &difference;
    tracer.run(call);
    if (call.random && !may_be_random) return fmt::format("{} draws a value that is no variable", name_of(method));
    return std::nullopt;
  } catch (const ModelError& error) {
    return error.what();
  }
}

// The data of a streaming run: the model's columns, with no rows. A model that tests has_column() and then reads a
// whole column is thus refused, and does not silently run without it.
Data columns_to_come(const Model& model) {
  Data data;
  for (const detail::Role role : {detail::Role::Observed, detail::Role::Input}) {
    for (const std::string& name : declarations_of(model).names[role]) data.add(name, {});
  }
  return data;
}

// The data in order of time, because Model::column() must give the rows in the order in which they are filtered.
Data ordered(const Model& model, const Data& data, const DataOptions& options) {
  const Data& own = declarations_of(model).data;
  if (declarations_of(model).asked_for_columns && own.has(options.time) &&
      &detail::in_time_order(own, options.time, options.unit).table() != &own.table()) {
    throw InputError("the model was constructed from rows that are not in the order of their times: sort them first");
  }
  return detail::in_time_order(data, options.time, options.unit);
}

Reason prefixed(const char* lack, const Reason& reason) {
  return reason ? Reason(fmt::format("{}, because {}", lack, *reason)) : reason;
}

}  // namespace

BoundModel::BoundModel(const Model& model, const Data& data, const DataOptions& options, DataUse use,
                       const Data& future)
    : model_(&model),
      data_(use == DataUse::Stream ? columns_to_come(model) : ordered(model, data, options)),
      inspection_(std::make_shared<const detail::ModelInspection>(model, data_)),
      rows_(std::make_shared<const Rows>(inspection_->outline, data, options, use, future)) {}

BoundModel BoundModel::with_rows(const Data& rows, const DataOptions& options, const Data& future) const {
  BoundModel other = *this;
  other.rows_ = std::make_shared<const Rows>(outline(), rows, options, DataUse::Fit, future);
  return other;
}

const Outline& BoundModel::outline() const { return inspection_->outline; }

Reason BoundModel::why_not(Capability capability) const {
  const Outline& facts = outline();
  switch (capability) {
    case Capability::States: return unless(!facts.is_static(), "it has no State");
    case Capability::Static: return unless(facts.is_static(), "it has a State, so it is not a static model");
    case Capability::PriorDraws:
    case Capability::StartingValues:
    case Capability::PriorDensity:
      if (std::ranges::none_of(facts.parameters, &ParameterOutline::has_prior)) {
        return "it has no prior: override prior(), and draw the parameters in it";
      }
      return capability != Capability::PriorDensity
                 ? prefixed("its prior cannot be drawn from", attempt(*this, Method::Prior, Action::Sample, true,
                                                                      capability == Capability::StartingValues))
                 : prefixed("its prior has no density", attempt(*this, Method::Prior, Action::Score, false));
    case Capability::InitialDensity:
      return prefixed("its initial state has no density", attempt(*this, Method::Initial, Action::Score, false));
    case Capability::TransitionDensity:
      return prefixed("it has no transition density", attempt(*this, Method::Move, Action::Score, false));
    case Capability::Likelihood:
    case Capability::ExactLikelihood:
      if (!inspection_->weighs) return "it has no likelihood: override observe(), and draw an observation in it";
      return prefixed("its likelihood cannot be evaluated",
                      attempt(*this, Method::Observe, Action::Score, capability == Capability::Likelihood));
    case Capability::Simulation:
      return prefixed("its observations cannot be simulated", attempt(*this, Method::Observe, Action::Sample, true));
    case Capability::Proposal:
      if (!facts.has_proposal && !facts.has_initial_proposal) {
        return "it has no proposal: override propose(), and draw states in it";
      }
      if (inspection_->proposal.flaw) return inspection_->proposal.flaw;
      return inspection_->initial_proposal.flaw ? inspection_->initial_proposal.flaw
                                                : detail::proposal_coverage_problem(*this, *inspection_);
    case Capability::LookAhead:
      if (!facts.has_look_ahead) return "it has no look-ahead: override look_ahead(), and draw an observation in it";
      return inspection_->look_ahead.flaw;
  }
  return std::nullopt;
}

void BoundModel::require(const std::string& algorithm, std::initializer_list<Capability> needs) const {
  for (const Capability capability : needs) {
    if (const Reason reason = why_not(capability)) {
      throw ModelError(fmt::format("{} cannot run {}: {}", algorithm, outline().name, *reason));
    }
  }
}

}  // namespace shoal
