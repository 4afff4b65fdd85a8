#pragma once
// The reference interpreter, which runs a graph for one particle, one node at a time. It is slow and simple. It finds
// the message of a fault once a backend has found the particle, and the backends are tested against it.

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
  // Whether to round each value to the graph's precision. If not, the same draws are used in double precision.
  bool rounds = true;
};

struct ParticleOutputs {
  struct Fault {
    std::uint32_t message;
    std::optional<double> shown;
  };

  std::map<std::size_t, double> columns;
  double log_factor = 0;
  std::optional<Fault> fault;  // The first check that failed. Nothing ran after it.
  std::string thrown;          // The message of the first exception that a host function threw.
};

ParticleOutputs interpret(const Graph& graph, const ParticleInputs& inputs);

}  // namespace shoal
