#pragma once
// A first trace of each method, which finds what breaks the language's rules and learns how the variables are used.

#include <shoal/model/model.hpp>
#include <shoal/model/outline.hpp>

namespace shoal::detail {

// A proposal or a look-ahead, which does nothing on a row that lacks what it reads.
struct Guide {
  std::vector<bool> states;                  // that it draws
  std::vector<bool> observations, previous;  // that it reads, without asking whether they are missing
  bool bounded = false;                      // one of its laws has a bound
  std::optional<std::string> flaw;           // why it cannot be used
};

struct ModelInspection {
  ModelInspection(const Model& model, const Data& data);

  Outline outline;
  Guide proposal, initial_proposal, look_ahead;
  bool weighs = false;
};

}  // namespace shoal::detail
