#include "compiler/possible_values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_possible_values = 64;
constexpr double most_followed_passes = 1024;

PossibleValues value_set(ValueList values) {
  if (std::ranges::any_of(values, [](double x) { return std::isnan(x); })) return std::nullopt;
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values.size() <= most_possible_values ? PossibleValues(std::move(values)) : std::nullopt;
}

PossibleValues either_value(PossibleValues a, const PossibleValues& b) {
  if (!a || !b) return std::nullopt;
  a->insert(a->end(), b->begin(), b->end());
  return value_set(std::move(*a));
}

bool is_only(const PossibleValues& values, double x) { return values && values->size() == 1 && values->front() == x; }

class ValueSearch {
 public:
  explicit ValueSearch(const Graph& graph) : graph_(graph), values_(graph.nodes.size()) {
    for (const std::uint32_t size : graph.array_sizes) arrays_.emplace_back(size);
    for (Id id = 0; id < graph.nodes.size(); ++id) {
      if (graph[id].op == Op::Constant) set(id, graph[id].value);
    }
  }

  const PossibleValues& operator[](Id id) const {
    if (id == none) return zero_;
    if (assumptions_.empty()) return values_[id];
    if (const auto holds = assumption(id)) return *holds ? one_ : zero_;
    if (const auto arm = assumed_arm(id)) return (*this)[*arm];
    return values_[id];
  }
  void assume(Id id, const PossibleValues& values) { values_[id] = values; }

  void run(const Region& region, bool certain) {
    for (const Id id : region.body) {
      const Node& node = graph_[id];
      if (node.op == Op::Region && graph_.regions[node.index].kind == Region::Kind::Branch) {
        branch(graph_.regions[node.index], certain);
      } else if (node.op == Op::Region) {
        loop(node.index, certain);
      } else if (node.op == Op::Store) {
        store(node, certain);
      } else if (node.op == Op::Load) {
        values_[id] = load(node);
      } else if (is_arithmetic(node.op) || node.op == Op::Copy || node.op == Op::Lookup) {
        compute(id);
      }
    }
  }

 private:
  // The value of a condition, if the branches around this point decide it. The two arms of an if-else are separate
  // branches on opposite conditions.
  std::optional<bool> assumption(Id condition) const {
    const auto is_negation = [&](Id a, Id b) { return graph_[a].op == Op::Not && graph_[a].in[0] == b; };
    for (const auto& [assumed, holds] : assumptions_) {
      if (condition == assumed) return holds;
      if (is_negation(condition, assumed) || is_negation(assumed, condition)) return !holds;
    }
    return std::nullopt;
  }

  std::optional<Id> assumed_arm(Id id) const {
    if (graph_[id].op != Op::Carried || graph_[id].in[0] == none) return std::nullopt;
    const Region& region = graph_.regions[graph_[graph_[id].in[0]].index];
    const std::optional<bool> ran = region.kind == Region::Kind::Branch ? assumption(region.control) : std::nullopt;
    if (!ran) return std::nullopt;
    const Carried& variable = *std::ranges::find(region.carried, id, &Carried::result);
    return *ran ? variable.next : variable.initial;
  }

  void set(Id id, double value) { std::isnan(value) ? values_[id].reset() : values_[id].emplace().push_back(value); }

  void compute(Id id) {
    const Node& node = graph_[id];
    const PossibleValues &a = (*this)[node.in[0]], &b = (*this)[node.in[1]], &c = (*this)[node.in[2]];
    const auto result = [&](double x, double y, double z) {
      return node.op == Op::Lookup ? entry_of(graph_.tables[node.index], x, y) : evaluate(node.op, x, y, z);
    };
    if (node.op == Op::Copy) {
      values_[id] = a;
    } else if (node.op == Op::Select) {
      values_[id] = is_only(a, 1) ? b : is_only(a, 0) ? c : either_value(b, c);
    } else if (!a || !b || !c) {
      values_[id] = from_unknown(node.op, a, b);
    } else if (a->size() * b->size() * c->size() == 1) {
      set(id, result(a->front(), b->front(), c->front()));
    } else {
      ValueList results;
      for (const double x : *a) {
        for (const double y : *b) {
          for (const double z : *c) results.push_back(result(x, y, z));
        }
      }
      values_[id] = value_set(std::move(results));
    }
  }

  // The possible results of an operation that has an unknown operand. A probability of 0 stays 0 whatever multiplies
  // it, and a log probability of -infinity stays so whatever is added.
  static PossibleValues from_unknown(Op op, const PossibleValues& a, const PossibleValues& b) {
    if (is_condition(op)) return ValueList{0.0, 1.0};
    if (op != Op::Mul && op != Op::Div && op != Op::Add && op != Op::Sub) return std::nullopt;
    const double absorbing = op == Op::Mul || op == Op::Div ? 0 : -INFINITY;
    if (is_only(a, absorbing) || (commutes(op) && is_only(b, absorbing))) return ValueList{absorbing};
    return std::nullopt;
  }

  using Places = boost::container::small_vector<std::size_t, 2>;

  Places positions(const Node& node) const {
    const PossibleValues& known = (*this)[node.in[0]];
    const std::size_t size = arrays_[node.index].size();
    Places places(known ? 0 : size);
    std::iota(places.begin(), places.end(), 0);
    for (const double k : known.value_or(ValueList())) {
      if (k >= 0 && k < static_cast<double>(size) && k == std::floor(k)) places.push_back(static_cast<std::size_t>(k));
    }
    return places;
  }

  PossibleValues load(const Node& node) const {
    PossibleValues found = ValueList();
    for (const std::size_t k : positions(node)) found = either_value(found, arrays_[node.index][k]);
    return found && found->empty() ? std::nullopt : found;
  }

  void store(const Node& node, bool certain) {
    const Places places = positions(node);
    for (const std::size_t k : places) {
      PossibleValues& element = arrays_[node.index][k];
      element = certain && places.size() == 1 ? (*this)[node.in[1]] : either_value(element, (*this)[node.in[1]]);
    }
  }

  void branch(const Region& region, bool certain) {
    const bool always = is_only((*this)[region.control], 1), never = is_only((*this)[region.control], 0);
    for (const Carried& variable : region.carried) values_[variable.result] = ValueList();
    for (const bool runs : {false, true}) {
      if (runs ? never : always) continue;
      assumptions_.emplace_back(region.control, runs);
      if (runs) run(region, certain && always);
      for (const Carried& variable : region.carried) {
        PossibleValues& result = values_[variable.result];
        result = either_value(result, (*this)[runs ? variable.next : variable.initial]);
      }
      assumptions_.pop_back();
    }
  }

  void loop(std::uint32_t index, bool certain) {
    const Region& region = graph_.regions[index];
    const PossibleValues count = region.kind == Region::Kind::Counted ? (*this)[region.control] : std::nullopt;
    if (!count || count->back() > most_followed_passes) {
      for (const Carried& variable : region.carried) values_[variable.result].reset();
      for_nodes(graph_, index, [&](Id id) {
        if (graph_[id].op == Op::Store) std::ranges::fill(arrays_[graph_[id].index], std::nullopt);
      });
      return;
    }
    for (const Carried& variable : region.carried) values_[variable.result] = (*this)[variable.initial];
    for (int pass = 0; pass < count->back(); ++pass) {
      values_[region.pass] = ValueList{static_cast<double>(pass)};
      for (const Carried& variable : region.carried) values_[variable.inside] = values_[variable.result];
      const bool always = pass < count->front();
      run(region, certain && always);
      for (const Carried& variable : region.carried) {
        const PossibleValues next = (*this)[variable.next];
        values_[variable.result] = always ? next : either_value(values_[variable.inside], next);
      }
    }
  }

  const Graph& graph_;
  const PossibleValues zero_ = ValueList{0.0}, one_ = ValueList{1.0};
  std::vector<PossibleValues> values_;               // for each node
  std::vector<std::vector<PossibleValues>> arrays_;  // for each element of each array
  std::vector<std::pair<Id, bool>> assumptions_;
};

}  // namespace

std::vector<PossibleValues> possible_results(const FunctionGraph& function, const std::vector<PossibleValues>& inputs) {
  ValueSearch search(function.graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (function.inputs[i] != none) search.assume(function.inputs[i], inputs[i]);
  }
  search.run(function.graph.regions[0], true);
  std::vector<PossibleValues> results;
  results.reserve(function.results.size());
  for (const Id id : function.results) results.push_back(search[id]);
  return results;
}

}  // namespace shoal
