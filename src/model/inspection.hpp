#pragma once
// Traces each of a model's methods once before any run, to find breaches of the language's rules and to learn how the
// variables are used.

#include <shoal/model/model.hpp>
#include <shoal/model/outline.hpp>

namespace shoal::detail {

// What is known of a proposal or a look-ahead. It is skipped on a row where an observation that it reads is missing.
struct Guide {
  std::vector<bool> states;  // Flags the states that it draws.
  // Flags the observations, of this row and the previous one, that it reads without testing missing().
  std::vector<bool> observations, previous;
  bool bounded = false;             // It draws from a distribution with a bounded support.
  std::optional<std::string> flaw;  // Why it cannot be used, if it cannot.
};

struct ModelInspection {
  ModelInspection(const Model& model, const Data& data);

  Outline outline;
  Guide proposal, initial_proposal, look_ahead;
  bool weighs = false;  // observe() draws an observation or has a factor.
};

}  // namespace shoal::detail
