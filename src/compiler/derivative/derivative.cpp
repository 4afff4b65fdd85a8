// Differentiates a traced function. The function is traced as usual, removed from the tape and simplified to a graph.
// The graph is then recorded back onto the tape, and a reverse sweep from each result records its derivatives.

#include <shoal/compiler/derivative.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

#include "compiler/derivative/detached_jacobian.hpp"
#include "compiler/derivative/sweep.hpp"
#include "compiler/derivative/tape_extractor.hpp"
#include "compiler/passes.hpp"
#include "trace/derivative_scope.hpp"
#include "trace/prune.hpp"

namespace shoal {
namespace {

// Maps each column to the node that reads it (for Op::Column) or to the value that is written to it (for Op::Output).
std::map<std::uint32_t, Id> columns_of(const Graph& graph, Op op) {
  std::map<std::uint32_t, Id> found;
  for (const Id id : graph.regions[0].body) {
    if (graph[id].op == op) found[graph[id].index] = op == Op::Output ? graph[id].in[0] : id;
  }
  return found;
}

// Simplifies the function's tape to a graph, and finds which values may have a nonzero derivative. It starts again if
// it finds an array whose elements must be separate variables.
std::pair<Graph, Activity> analysed(const Tape& tape, const std::vector<Slot>& point, SourceLine where) {
  std::vector<bool> in_registers(tape.arrays.size());
  for (;;) {
    Graph graph = simplify(tape, Purpose::Differentiate, in_registers).graph;
    for_nodes(graph, 0, [&](Id id) {
      if (graph[id].op != Op::Uniform && graph[id].op != Op::Normal) return;
      throw ModelError(where.text() +
                       ": a function that draws random numbers cannot be differentiated, as a draw need not be smooth "
                       "in its law's arguments: draw first, and let the function read the result");
    });
    schedule(graph, Purpose::Differentiate);
    const auto columns = columns_of(graph, Op::Column);
    std::vector<Id> leaves;
    for (const Slot slot : point) {
      if (const auto leaf = columns.find(outer_variable | slot); leaf != columns.end()) leaves.push_back(leaf->second);
    }
    Activity active(graph, leaves);
    if (active.arrays_for_registers.empty()) return {std::move(graph), std::move(active)};
    for (const std::uint32_t array : active.arrays_for_registers) in_registers[array] = true;
  }
}

}  // namespace

ValueAndJacobian value_and_jacobian(const std::function<Vector(const Vector&)>& function, const Vector& x,
                                    SourceLine where) {
  Recorder& recorder = Recorder::current("a derivative");
  // Any limit on the depth of recorded branches and loops is lifted, since the derivative needs all of their bodies.
  const std::size_t deepest_body = std::exchange(recorder.deepest_body, SIZE_MAX);
  const Vector own = x;  // NOLINT(performance-unnecessary-copy-initialization): `x` itself is held fixed
  const std::vector<Slot> point = slots_of(own);
  const DerivativeScope scope(recorder, where);
  TapeExtractor extractor(recorder);
  const std::vector<Slot> results = slots_of(function(own));
  Tape tape = extractor.cut(results, where);
  prune(tape);
  const auto [graph, active] = analysed(tape, point, where);
  const ReplayedGraph replayed = replay(tape, graph, active, where);

  const auto columns = columns_of(graph, Op::Column), outputs = columns_of(graph, Op::Output);
  ValueAndJacobian found = {Vector(results.size()), Matrix(results.size(), point.size())};
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    found.value[i] = replayed[outputs.at(i)];
    Arrays arrays;
    for (std::uint32_t array = 0; array < active.arrays.size(); ++array) {
      if (active.arrays[array]) arrays.emplace(array, Array::zeros(graph.array_sizes[array]));
    }
    const Sweep sweep(replayed, graph.regions[0], outputs.at(i), arrays);
    for (std::size_t j = 0; j < point.size(); ++j) {
      const auto leaf = columns.find(outer_variable | point[j]);
      const std::optional<Term> term = leaf == columns.end() ? std::nullopt : sweep.by(leaf->second);
      if (term) found.jacobian(i, j) = term->or_zero();
    }
  }
  for (const auto& [column, value] : outputs) {
    if ((column & outer_variable) != 0) assign(column & ~outer_variable, replayed[value]);
  }
  recorder.deepest_body = deepest_body;
  return found;
}

Matrix detached_jacobian(const std::function<Vector(const Vector&)>& function, const Vector& x, SourceLine where) {
  const DerivativeScope::Pause pause(Recorder::current("a derivative"));
  Matrix jacobian = value_and_jacobian(function, x, where).jacobian;
  for (std::size_t i = 0; i < jacobian.rows(); ++i) {
    for (std::size_t j = 0; j < jacobian.columns(); ++j) jacobian(i, j) = detached(jacobian(i, j));
  }
  return jacobian;
}

ValueAndGradient value_and_gradient(const std::function<Real(const Vector&)>& function, const Vector& x,
                                    SourceLine where) {
  const ValueAndJacobian found = value_and_jacobian([&](const Vector& at) { return Vector{function(at)}; }, x, where);
  return {found.value[0], found.jacobian.row(0)};
}

}  // namespace shoal
