#pragma once
/// \file
/// What algorithms know of a model without running it.

#include <cmath>
#include <memory>
#include <optional>
#include <shoal/distribution/distribution.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shoal {

/// Values by name, as `--set NAME=VALUE` gives them. An array's name stands for each of its elements.
using ParameterValues = std::vector<std::pair<std::string, double>>;

/// One parameter, or one element of an array of them.
struct ParameterOutline {
  std::string name;  ///< `sigma` or `mean[2]`.
  double value = 0;  ///< Its default.

  Support::Kind kind = Support::Kind::Continuous;  ///< Of the declared support. A prior's may be narrower.
  double lower = -INFINITY;                        ///< Of the declared support.
  double upper = INFINITY;                         ///< Of the declared support.
  std::size_t array_first = 0;                     ///< The place of its array's first element, or its own.
  std::size_t array_size = 1;                      ///< The size of its array, or 1.

  bool has_prior = false;           ///< prior() draws it.
  bool read_at_start = false;       ///< initial() reads it.
  bool read_later = false;          ///< move() or observe() reads it.
  bool sets_initial_state = false;  ///< initial() computes a state from it without a draw.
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
    std::string name;   ///< As `--option` takes it.
    std::string value;  ///< In force.
  };

  std::string name;                          ///< The class's.
  std::vector<ParameterOutline> parameters;  ///< In the order declared, as are the rest.
  std::vector<std::string> states;           ///< With the counters.
  std::vector<std::string> observations;     ///< Columns of the data.
  std::vector<std::string> inputs;           ///< Columns of the data, or of the table of inputs.
  std::vector<std::string> derived;          ///< What derive() sets.
  std::vector<Option> options;               ///< In the order first read.
  std::optional<double> start;               ///< From Model::start_at().

  bool has_proposal = false;                 ///< It overrides propose().
  bool has_initial_proposal = false;         ///< It overrides propose_initial().
  bool has_look_ahead = false;               ///< It overrides look_ahead().
  bool observes_previous_states = false;     ///< observe() reads previous() of a state, so a smoother must count it.
  bool reads_previous_observations = false;  ///< Some method reads previous() of an observation.
  bool reads_gap = false;                    ///< move() reads dt().
  /// A row whose observations are all missing is certain to leave the weights alone, in every kind of filter.
  bool ignores_empty_rows = true;
  std::vector<bool> interpolated;                 ///< By input: whether Input::after() reads it.
  std::shared_ptr<const detail::RowNeeds> needs;  ///< What it asks of its rows, for Rows to check.

  /// Whether it has no states.
  bool is_static() const { return states.empty(); }
  /// The parameters' names.
  std::vector<std::string> parameter_names() const;
  /// The places of the parameter, or of the array's elements, of that name. \throws InputError if there is none.
  std::vector<std::size_t> find_parameters(std::string_view name) const;
  /// Every parameter's value: its default, unless `set` names it. \throws InputError outside a declared support.
  std::vector<double> values(const ParameterValues& set = {}) const;
};

}  // namespace shoal
