#include "compiler/gaussian/linearity.hpp"

#include <algorithm>
#include <utility>

#include "compiler/passes.hpp"

namespace shoal {

Linearity::Linearity(const FunctionGraph& function, const std::vector<bool>& gaussian_inputs,
                     std::vector<Degree> result_degrees, Products products)
    : function_(function),
      graph_(function.graph),
      result_degrees_(std::move(result_degrees)),
      source_(graph_.nodes.size()),
      is_result_(source_),
      realised_(source_),
      obstacles_(source_.size(), none) {
  // After a loop, its normal draws can no longer be told apart. So if a result is a sum of squares, those draws are
  // sampled and are not kept as distributions.
  const bool has_squares = std::ranges::count(result_degrees_, Degree::Quadratic) > 0;
  for (const Id id : function.order) {
    source_[id] = graph_[id].op == Op::Normal && !(has_squares && function.in_loop[id]);
  }
  for (std::size_t i = 0; i < gaussian_inputs.size(); ++i) {
    if (gaussian_inputs[i] && function.inputs[i] != none) source_[function.inputs[i]] = true;
  }
  for (std::size_t k = 0; k < result_degrees_.size(); ++k) {
    if (result_degrees_[k] <= Degree::Affine) is_result_[function.results[k]] = true;
  }
  do {
    find_gaussian_nodes();
    pass_limits_back();
  } while (sample_what_is_needed() || (products == Products::Resolve && resolve_a_product()));
}

void Linearity::find_gaussian_nodes() {
  gaussian_ = source_;
  reads_input_.assign(source_.size(), false);
  for (const Id id : function_.inputs) {
    if (id != none) reads_input_[id] = source_[id];
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Id id : function_.order) {
      for (const Id operand : function_.operands(id)) {
        if (operand == none || realised_[id]) continue;
        if (gaussian_[operand] && !gaussian_[id]) gaussian_[id] = changed = true;
        if (reads_input_[operand] && !reads_input_[id]) reads_input_[id] = changed = true;
      }
    }
  }
}

void Linearity::limit(Id id, Degree degree, Id cause) {
  if (id == none || degrees_[id] <= degree) return;
  degrees_[id] = degree;
  causes_[id] = cause;
  pending_.push_back(id);
}

void Linearity::pass_limits_back() {
  degrees_.assign(source_.size(), Degree::Any);
  causes_.assign(source_.size(), none);
  const auto settle = [&] {
    while (!pending_.empty()) {
      const Id id = pending_.back();
      pending_.pop_back();
      limit_operands(id);
    }
  };
  // The limits that the function's own operations impose are applied before those on its results, so that a message
  // names such an operation as the cause.
  for (std::size_t k = 0; k < result_degrees_.size(); ++k) {
    limit(function_.results[k], std::max(result_degrees_[k], Degree::Affine), function_.results[k]);
  }
  for (const auto& [factor, product] : chosen_factors_) limit(factor, Degree::Number, product);
  for_nodes(graph_, 0, [&](Id id) {
    if (graph_[id].op == Op::Store) {
      for (const Id operand : graph_[id].in) limit(operand, Degree::Number, id);
    }
    if (graph_[id].op != Op::Region) return;
    const Region& region = graph_.regions[graph_[id].index];
    bool matters = region.kind != Region::Kind::Branch;
    for_nodes(graph_, graph_[id].index, [&](Id inner) { matters = matters || graph_[inner].op == Op::Store; });
    if (matters) limit(region.control, Degree::Number, id);
  });
  settle();
  for (std::size_t k = 0; k < result_degrees_.size(); ++k) {
    limit(function_.results[k], result_degrees_[k], function_.results[k]);
  }
  settle();
}

void Linearity::limit_operands(Id id) {
  const Node& node = graph_[id];
  const auto [a, b, c] = function_.operands(id);
  const bool measured = degrees_[id] == Degree::Number && is_result_[id] && !source_[id] && reads_input_[id];
  const Degree own = realised_[id] || measured ? Degree::Affine : degrees_[id];
  const auto pass_on = [&](Id operand) { limit(operand, own, causes_[id]); };
  const auto need_number = [&](Id operand) { limit(operand, Degree::Number, id); };
  switch (node.op) {
    case Op::Carried:
      if (node.in[0] != none) limit(graph_.regions[graph_[node.in[0]].index].control, Degree::Number, node.in[0]);
      [[fallthrough]];
    case Op::Copy:
    case Op::Neg:
    case Op::Add:
    case Op::Sub: return pass_on(a), pass_on(b);
    case Op::Select: return need_number(a), pass_on(b), pass_on(c);
    case Op::Div: return pass_on(a), need_number(b);
    case Op::Mul:
    case Op::Fma:
      for (const Id factor : {a, b}) {
        limit(factor, has_gaussian_factors(id) ? std::min(own, Degree::Affine) : own, causes_[id]);
      }
      return pass_on(c);
    default: return need_number(a), need_number(b), need_number(c);
  }
}

bool Linearity::has_gaussian_factors(Id id) const {
  const auto [a, b, c] = function_.operands(id);
  return (graph_[id].op == Op::Mul || graph_[id].op == Op::Fma) && a != none && gaussian_[a] && gaussian_[b];
}

Id Linearity::base_of(Id id) const {
  for (;;) {
    const Op op = graph_[id].op;
    const auto [a, b, c] = graph_[id].in;
    if (op == Op::Neg || op == Op::Copy || (op == Op::Div && !gaussian_[b])) {
      id = a;
    } else if (op == Op::Mul && gaussian_[a] != gaussian_[b]) {
      id = gaussian_[a] ? a : b;
    } else {
      return id;
    }
  }
}

bool Linearity::is_square(Id id) const {
  return has_gaussian_factors(id) && base_of(graph_[id].in[0]) == base_of(graph_[id].in[1]);
}

bool Linearity::sample_what_is_needed() {
  std::vector<Id> sources, results;
  for (const Id id : function_.order) {
    if (!gaussian_[id] || degrees_[id] != Degree::Number) continue;
    if (obstacles_[id] == none) obstacles_[id] = causes_[id];
    if (source_[id]) sources.push_back(id);
    if (is_result_[id] && reads_input_[id]) results.push_back(id);
  }
  for (const Id id : sources) source_[id] = false;
  if (!sources.empty()) return true;
  // Only the first such result is drawn now, since a later one may read the inputs only through it.
  if (!results.empty()) realised_[results.front()] = true;
  return !results.empty();
}

std::size_t Linearity::inputs_behind(Id id) const {
  std::vector<bool> seen(source_.size());
  std::size_t count = 0;
  for (std::vector<Id> open = {id}; !open.empty();) {
    const Id at = open.back();
    open.pop_back();
    if (at == none || seen[at] || !reads_input_[at]) continue;
    seen[at] = true;
    count += source_[at] ? 1 : 0;
    std::ranges::copy(function_.operands(at), std::back_inserter(open));
  }
  return count;
}

// Finds a product of two Gaussian values, and chooses the factor to sample. If a state scales a noise, that is the
// state. If both factors read states, it is the one that reads fewer. Returns false if there is no such product.
bool Linearity::resolve_a_product() {
  for (const Id id : function_.order) {
    if (!has_gaussian_factors(id) || degrees_[id] == Degree::Any) continue;
    if (degrees_[id] == Degree::Quadratic && is_square(id)) continue;
    const auto [a, b, c] = graph_[id].in;
    const std::size_t first = inputs_behind(a), second = inputs_behind(b);
    chosen_factors_.emplace_back(first == 0 || (second != 0 && second < first) ? b : a, id);
    return true;
  }
  return false;
}

std::optional<Id> Linearity::obstacle(Id id) const {
  return id == none || obstacles_[id] == none ? std::nullopt : std::optional(obstacles_[id]);
}

std::optional<Id> Linearity::sampled_draw() const {
  for (const Op kind : {Op::Uniform, Op::Normal}) {
    for (const Id id : function_.order) {
      if (graph_[id].op == kind && !source_[id] && degrees_[id] != Degree::Any) return id;
    }
  }
  return std::nullopt;
}

}  // namespace shoal
