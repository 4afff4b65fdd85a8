#include "compiler/interpreter.hpp"

#include <cmath>

namespace shoal {
namespace {

class Interpreter {
 public:
  Interpreter(const Graph& graph, const ParticleInputs& inputs)
      : graph_(graph),
        in_(inputs),
        values_(graph.nodes.size()),
        filter_values_(graph.per_filter.results.size()),
        row_values_(graph.per_row.results.size()) {
    graph.per_filter.run(1, inputs.filter_inputs.data(), 0, filter_values_.data(), 0);
    graph.per_row.run(1, inputs.row_inputs.data(), 0, row_values_.data(), 0);
    for (const std::uint32_t size : graph.array_sizes) arrays_.emplace_back(size);
    run_body(graph.regions[0]);
  }

  ParticleOutputs out;

 private:
  double rounded(double x) const {
    return graph_.precision == Precision::Single && in_.rounds ? static_cast<float>(x) : x;
  }

  double value(Id id) const {
    return id == none ? 0 : graph_[id].op == Op::Constant ? rounded(graph_[id].value) : values_[id];
  }

  void run_body(const Region& region) {
    for (const Id id : region.body) {
      if (!out.fault) values_[id] = rounded(run_node(graph_[id]));
    }
  }

  double run_node(const Node& node) {
    const double a = value(node.in[0]), b = value(node.in[1]), c = value(node.in[2]);
    const auto whole = [](double x) { return static_cast<std::size_t>(x); };
    switch (node.op) {
      case Op::Column: return in_.columns.at(node.index);
      case Op::FilterValue: return filter_values_[node.index];
      case Op::RowValue: return row_values_[node.index];
      case Op::PassValue: return pass_value(graph_.pass_tables[graph_[node.in[0]].index], a, node.index);
      case Op::SharedLoad: {
        const SharedArray& array = graph_.shared_arrays[node.index];
        return (array.per_row ? row_values_ : filter_values_).at(array.first + whole(a + b));
      }
      case Op::Particle: return in_.particle;
      case Op::Parent: return in_.parent;
      case Op::LogWeight: return in_.log_weight;
      case Op::Lookup:
        return graph_.tables[node.index].values().at(whole(a) * graph_.tables[node.index].columns() + whole(b));
      case Op::Recall: return in_.recall(node.index, whole(a), whole(b));
      case Op::Load: return arrays_[node.index].at(whole(a));
      case Op::Store: return arrays_[node.index].at(whole(a)) = b;
      case Op::Call:
        if (std::string thrown = graph_.calls[node.index](arrays_[node.index]); out.thrown.empty()) out.thrown = thrown;
        return 0;
      case Op::Output: return out.columns[node.index] = a;
      case Op::Weigh: return out.log_factor = a;
      case Op::Keep: return 0;
      case Op::Check:
        if (a == 0 && b != 0) out.fault = {node.index, node.in[2] == none ? std::nullopt : std::optional(c)};
        return 0;
      case Op::Random: draw(graph_.blocks[node.index], static_cast<std::uint32_t>(a)); return 0;
      case Op::Region: run_region(graph_.regions[node.index]); return 0;
      default: return evaluate(node.op, a, b, c);
    }
  }

  double pass_value(const PassTable& table, double pass, std::size_t column) {
    auto& [known_pass, results] = last_passes_[&table];
    if (results.empty() || known_pass != pass) {
      std::vector<double> inputs(table.per_row.results.size());
      table.per_row.run(1, in_.row_inputs.data(), 0, inputs.data(), 0);
      inputs[0] = known_pass = pass;
      results.resize(table.per_pass.results.size());
      table.per_pass.run(1, inputs.data(), 0, results.data(), 0);
    }
    return results[column];
  }

  void draw(const RandomBlock& block, std::uint32_t iteration) {
    const std::uint32_t count = draws_per_block(graph_.precision);
    const PhiloxWords words = philox(
        {block.shared ? in_.particle / count : in_.particle, in_.step, site_word(in_.substream, block.site), iteration},
        in_.key);
    for (std::uint32_t k = 0; k < count; ++k) {
      if (block.draws[k] == none) continue;
      const int taken = static_cast<int>(block.shared ? in_.particle % count : k);
      const auto pair = block.kinds[taken / 2] == Op::Normal ? normal_pair : uniform_pair;
      values_[block.draws[k]] = rounded(pair(words, taken / 2, graph_.precision)[taken % 2]);
    }
  }

  void run_region(const Region& region) {
    std::vector<double> current;
    for (const Carried& variable : region.carried) current.push_back(value(variable.initial));
    const double passes = region.kind == Region::Kind::Until ? INFINITY : value(region.control);
    for (std::size_t pass = 0; static_cast<double>(pass) < passes && !out.fault; ++pass) {
      if (region.pass != none) values_[region.pass] = static_cast<double>(pass);
      for (std::size_t i = 0; i < current.size() && region.kind != Region::Kind::Branch; ++i) {
        values_[region.carried[i].inside] = current[i];
      }
      run_body(region);
      for (std::size_t i = 0; i < current.size(); ++i) current[i] = value(region.carried[i].next);
      if (region.kind == Region::Kind::Until && value(region.control) != 0) break;
    }
    for (std::size_t i = 0; i < current.size(); ++i) values_[region.carried[i].result] = current[i];
  }

  const Graph& graph_;
  const ParticleInputs& in_;
  std::vector<double> values_, filter_values_, row_values_;
  std::vector<std::vector<double>> arrays_;
  // For each table, the pass that was last read and its values.
  std::map<const PassTable*, std::pair<double, std::vector<double>>> last_passes_;
};

}  // namespace

ParticleOutputs interpret(const Graph& graph, const ParticleInputs& inputs) { return Interpreter(graph, inputs).out; }

}  // namespace shoal
