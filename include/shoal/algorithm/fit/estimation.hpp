#pragma once
/// \file
/// \ingroup fitting
/// Which parameters a fit estimates, and which it holds.

#include <shoal/model/outline.hpp>
#include <shoal/support/dataset.hpp>

namespace shoal {

/// The options that say which parameters to estimate. An array's name stands for each of its elements.
struct ParameterChoice {
  ParameterValues set;                ///< The value of a held parameter, or where an estimated one starts.
  ParameterValues fix;                ///< Parameters to hold, at these values.
  std::vector<std::string> estimate;  ///< The only parameters to estimate. By default, all that have a prior.
  /// Points at which the searches or chains start, as starts_of() gives them. Number k takes point k, modulo their
  /// number. `set` and `fix` override a point's values, and a parameter that it lacks starts as it would without it.
  /// A parameter that is not estimated is held at its value in the first point.
  std::vector<ParameterValues> starts;
};

/// A ParameterChoice, checked against a model.
struct Estimation {
  std::vector<double> values;  ///< By parameter: its default, unless it is set or fixed.
  std::vector<bool> free;      ///< By parameter: whether it is estimated.
  std::vector<bool> given;     ///< By parameter: whether it is set or fixed.

  std::vector<std::string> estimated;  ///< The names of the estimated parameters.
  ParameterValues held;                ///< The names and values of the other parameters.
  /// The model's name and options, and how the data was read, which later runs take from the fit.
  Dataset settings;
  /// ParameterChoice::starts, with only the estimated parameters that are not set. A unit's is named like `beta[Hull]`.
  std::vector<ParameterValues> starts;

  /// The indices of the estimated parameters.
  std::vector<std::size_t> places() const;
  /// Sets the attributes "estimated" and "held", adds the held values to the group "constant_data", and adds
  /// `settings`.
  void write(Dataset& result) const;
};

/// \throws InputError for an unknown name, one that is both fixed and estimated, part of a simplex, nothing left to
/// estimate, or, if `needs_prior`, a parameter to estimate that prior() does not draw.
Estimation choose_parameters(const Outline& outline, const ParameterChoice& choice, bool needs_prior = true);

}  // namespace shoal
