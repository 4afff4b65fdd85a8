#pragma once
// Runs a graph for one particle, one node at a time. It is slow and plain: it words a fault once a backend has found
// the particle, and it is what the backends are tested against.

#include <functional>
#include <map>
#include <optional>

#include "compiler/graph.hpp"
#include "compiler/philox.hpp"

namespace shoal {

struct ParticleInputs {
  std::uint32_t particle = 0, parent = 0, step = 0, substream = 0;
  PhiloxKey key = {};
  double log_weight = 0;
  std::vector<double> columns, filter_inputs, row_inputs;
  std::function<double(std::size_t column, std::size_t slot, std::size_t particle)> recall;
  bool rounds = true;  // to the graph's precision; if not, the same draws go through double precision
};

struct ParticleOutputs {
  struct Fault {
    std::uint32_t message;
    std::optional<double> shown;
  };

  std::map<std::size_t, double> columns;
  double log_factor = 0;
  std::optional<Fault> fault;  // the first; nothing ran after it
  std::string thrown;          // by the first host function that did
};

ParticleOutputs interpret(const Graph& graph, const ParticleInputs& inputs);

}  // namespace shoal
