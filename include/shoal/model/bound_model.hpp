#pragma once
/// \file
/// \ingroup models
/// A model with its data: what every algorithm starts from.

#include <initializer_list>
#include <memory>
#include <optional>
#include <shoal/model/model.hpp>
#include <shoal/model/outline.hpp>
#include <shoal/model/rows.hpp>
#include <string>

namespace shoal {

/// Something that an algorithm may need of a model.
enum class Capability {
  States,             ///< It has states.
  Static,             ///< It has no states.
  PriorDraws,         ///< ModelTrace::draw_prior(), of at least one parameter.
  StartingValues,     ///< ModelTrace::draw_start(), of at least one parameter.
  PriorDensity,       ///< ModelTrace::prior_density(), of at least one parameter.
  InitialDensity,     ///< ModelTrace::initial_density().
  TransitionDensity,  ///< ModelTrace::move_density().
  Likelihood,         ///< ModelTrace::observe(), perhaps as an unbiased random estimate.
  ExactLikelihood,    ///< ModelTrace::observe(), with no draws in it.
  Simulation,         ///< ModelTrace::simulate_observations().
  Proposal,           ///< It has a proposal for ModelTrace::guided_move() or ModelTrace::guided_initial().
  LookAhead           ///< ModelTrace::look_ahead().
};

/// \cond
namespace detail {
struct ModelInspection;
}
/// \endcond

/// A model that has been checked against the rules of the language, and its data checked against it.
/// Copies are cheap. The Model must live for as long as its methods are traced, but not while the traces run.
class BoundModel {
 public:
  /// `future` holds the times and inputs of rows after the data's. \throws ModelError, InputError.
  BoundModel(const Model& model, const Data& data, const DataOptions& options = {}, DataUse use = DataUse::Fit,
             const Data& future = {});

  /// The same model with other rows, such as those of one unit of a panel. data() and Model::column() do not change.
  BoundModel with_rows(const Data& rows, const DataOptions& options, const Data& future = {}) const;

  const Model& model() const { return *model_; }  ///< The model.
  const Data& data() const { return data_; }      ///< The data table.
  const Outline& outline() const;                 ///< The model's variables, and how it uses them.
  const Rows& rows() const { return *rows_; }     ///< The data, laid out as the model reads it.

  /// Why the model lacks a capability, and what to change; nothing if it has it.
  std::optional<std::string> why_not(Capability capability) const;
  /// Whether it has a capability.
  bool can(Capability capability) const { return !why_not(capability); }
  /// \throws ModelError "ALGORITHM cannot run MODEL: REASON" unless it has all of `needs`.
  void require(const std::string& algorithm, std::initializer_list<Capability> needs) const;

 private:
  friend class ModelTrace;

  const Model* model_;
  Data data_;
  std::shared_ptr<const detail::ModelInspection> inspection_;
  std::shared_ptr<const Rows> rows_;
};

}  // namespace shoal
