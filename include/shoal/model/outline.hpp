#pragma once
/// \file
/// \ingroup models
/// What algorithms know of a model without running it.

#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <shoal/distribution/distribution.hpp>
#include <shoal/model/blocks.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shoal {

/// Values of parameters, by name. An array's name stands for each of its elements.
using ParameterValues = std::vector<std::pair<std::string, double>>;

/// One parameter, or one element of an array of them.
struct ParameterOutline {
  std::string name;  ///< Such as `sigma` or `mean[2]`.
  double value = 0;  ///< Its default value.

  Support::Kind kind = Support::Kind::Continuous;  ///< The kind of its declared support.
  double lower = -INFINITY;                        ///< The declared lower bound. A prior's may be higher.
  double upper = INFINITY;                         ///< The declared upper bound. A prior's may be lower.
  std::size_t array_first = 0;                     ///< The index of its array's first element, or its own.
  std::size_t array_size = 1;                      ///< The size of its array, or 1.

  bool has_prior = false;           ///< prior() draws it.
  bool read_at_start = false;       ///< initial() reads it.
  bool read_later = false;          ///< move() or observe() reads it.
  bool sets_initial_state = false;  ///< initial() computes a state from it without a draw.
  bool improper = false;            ///< Its prior is improper, as Flat is.
};

/// Which of the factors in prior() count. A panel's prior is in parts: a factor that reads a parameter of which each
/// unit has its own counts in each unit's part, and any other counts in the shared part. By default they all count.
struct PriorPart {
  std::vector<bool> per_unit;  ///< Flags the parameters of which each unit has its own, if there are any.
  bool of_unit = false;        ///< Whether this is a unit's part.
};

/// \cond
namespace detail {
struct RowNeeds;
}
/// \endcond

/// A model's variables, with arrays laid out element by element, and how its methods use them.
struct Outline {
  /// An option that the model reads.
  struct Option {
    std::string name;   ///< The name that Model::option() was given.
    std::string value;  ///< The value in force, as text.
  };

  std::string name;                          ///< The name of the model's class.
  std::vector<ParameterOutline> parameters;  ///< In order of declaration, as are the lists below.
  std::vector<std::string> states;           ///< The states' names, including the counters.
  std::vector<std::string> observations;     ///< The observations' names, which are columns of the data.
  std::vector<std::string> inputs;           ///< Columns of the data, or of the table of inputs.
  std::vector<std::string> derived;          ///< The names of the quantities that derive() sets.
  std::vector<Option> options;               ///< The model's options, in the order first read.
  std::optional<double> start;               ///< The time given to Model::start_at(), if any.
  Blocks units;                              ///< The model's units in space, which are not the units of a panel.

  /// For each observation or input whose column holds text, the labels that its values 0, 1, 2... stand for.
  std::map<std::string, std::vector<std::string>> levels;

  bool has_prior_factor = false;      ///< prior() calls factor().
  bool has_proposal = false;          ///< It overrides propose().
  bool has_initial_proposal = false;  ///< It overrides propose_initial().
  bool has_look_ahead = false;        ///< It overrides look_ahead().
  /// observe() reads previous() of a state, so a smoother's backward weights must include the likelihood.
  bool observes_previous_states = false;
  bool derives_from_previous_states = false;  ///< derive() reads previous() of a state.
  bool reads_previous_observations = false;   ///< Some method reads previous() of an observation.
  bool reads_gap = false;                     ///< move() reads dt().
  /// A row whose observations are all missing is certain to leave the weights unchanged, in every kind of filter.
  bool ignores_empty_rows = true;
  std::vector<bool> interpolated;                 ///< For each input, whether it is interpolated.
  std::shared_ptr<const detail::RowNeeds> needs;  ///< What the model requires of its rows, for Rows to check.

  /// Whether it has no states.
  bool is_static() const { return states.empty(); }
  /// Why the model has no evidence, if one of the `free` parameters has an improper prior. Empty flags mean all.
  std::optional<std::string> why_no_evidence(const std::vector<bool>& free = {}) const;
  /// The parameters' names.
  std::vector<std::string> parameter_names() const;
  /// The index of the parameter of that name, or the indices of the array's elements. \throws InputError if there is
  /// none.
  std::vector<std::size_t> find_parameters(std::string_view name) const;
  /// Every parameter's value: its default, unless `set` names it. \throws InputError outside a declared support.
  std::vector<double> values(const ParameterValues& set = {}) const;
};

}  // namespace shoal
