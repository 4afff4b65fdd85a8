#include "compiler/gaussian/gaussian_replay.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "compiler/graph_replay.hpp"

namespace shoal {
namespace {

// A QuadraticForm whose squares are numbered, so that two sums that share one can be added or selected between.
struct NodeForm {
  AffineForm affine;
  std::map<std::size_t, SparseReal> weights;
};

// Applies `operation` to each pair of corresponding coefficients.
template <class Operation>
NodeForm zip_forms(const NodeForm& a, const NodeForm& b, Operation operation) {
  NodeForm result = {{operation(a.affine.value, b.affine.value)}};
  for (std::size_t k = std::max(a.affine.slopes.size(), b.affine.slopes.size()); k-- > 0;) {
    result.affine.slopes.set(k, operation(a.affine.slopes[k], b.affine.slopes[k]));
  }
  for (const auto& [square, weight] : a.weights) {
    const auto other = b.weights.find(square);
    result.weights[square] = operation(weight, other != b.weights.end() ? other->second : SparseReal());
  }
  for (const auto& [square, weight] : b.weights) {
    if (!a.weights.contains(square)) result.weights[square] = operation(SparseReal(), weight);
  }
  return result;
}

NodeForm form_sum(const NodeForm& a, const NodeForm& b) { return zip_forms(a, b, std::plus<SparseReal>()); }

NodeForm scaled_form(const NodeForm& form, const SparseReal& scale) {
  return zip_forms(form, {}, [&](const SparseReal& x, const SparseReal&) { return x * scale; });
}

NodeForm selected_form(const Bool& condition, const NodeForm& chosen, const NodeForm& other) {
  return zip_forms(chosen, other,
                   [&](const SparseReal& x, const SparseReal& y) { return select_sparse(condition, x, y); });
}

// A SparseRow whose entries are tape variables, so that a loop can update them.
class CarriedRow {
 public:
  CarriedRow() = default;
  CarriedRow(const std::vector<std::size_t>& places, const SparseRow& initial) {
    for (const std::size_t place : places) variables_.emplace_back(place, new_variable(initial[place].real()));
  }

  SparseRow read() const {
    SparseRow row;
    for (const auto& [place, variable] : variables_) row.set(place, read_slot(variable));
    return row;
  }
  void write(const SparseRow& row) const {
    for (const auto& [place, variable] : variables_) assign(variable, row[place].real());
  }

 private:
  std::vector<std::pair<std::size_t, Slot>> variables_;
};

std::vector<std::size_t> places_from(std::size_t first, std::size_t last) {
  std::vector<std::size_t> places;
  for (std::size_t place = first; place < last; ++place) places.push_back(place);
  return places;
}

// A Gaussian value that a loop updates. Its representation must not grow with the number of passes. So after each pass,
// the normal draws so far are replaced by one for each variable that reads them, and a sum of squares is rewritten with
// one square for each Gaussian source.
struct LoopVariable {
  Carried nodes;
  std::vector<std::size_t> sources;  // the Gaussian sources from outside the loop that it may read
  bool reads_draws = false, has_squares = false;
  CarriedRow slopes;
  // The members below describe a sum of squares. The j-th squared term has the coefficient 1 on sources[j], and 0 on
  // the earlier sources.
  CarriedRow rest, weights;
  // Each squared term's coefficients and then its constant; the last has only a constant.
  std::vector<CarriedRow> bases;
};

struct GaussianLoop {
  std::vector<LoopVariable> variables;
  std::size_t first_draw, end_of_draws;  // the range of sources that stand for the loop's draws
};

class FormReplay final : public GraphReplay {
 public:
  FormReplay(const FunctionGraph& function, const Linearity& linearity, const std::vector<std::uint32_t>& variables,
             JointNormal& sources)
      : GraphReplay(function.tape, function.graph, SourceLine("", 0)),
        function_(function),
        linearity_(linearity),
        sources_(sources),
        source_count_(sources.size()) {
    for (std::size_t i = 0; i < variables.size(); ++i) variables_[function.inputs[i]] = variables[i];
    replay(slots_);
    sources.extend(source_count_);
  }

  QuadraticForm result(Id id) const {
    const NodeForm form = form_of(id);
    QuadraticForm whole = {form.affine};
    for (const auto& [square, weight] : form.weights) whole.squares.push_back({weight, bases_[square]});
    return whole;
  }

 private:
  NodeForm form_of(Id id) const { return linearity_.is_gaussian(id) ? forms_.at(id) : NodeForm{{value(id)}}; }
  bool needs_form(Id id) const { return linearity_.is_gaussian(id) || linearity_.is_realised(id); }

  void set_form(Id id, NodeForm form) {
    if (form.weights.empty()) form.affine.value = value(id);
    if (!linearity_.is_realised(id)) {
      forms_[id] = std::move(form);
      return;
    }
    sources_.extend(source_count_);
    slots_[id] = new_variable(sources_.realise(form.affine).real());
  }

  void after_node(Id id) override {
    if (!needs_form(id)) return;
    if (graph_[id].op == Op::Normal) slots_[id] = new_variable(0);
    set_form(id, computed_form(id));
  }

  NodeForm computed_form(Id id) {
    const auto [a, b, c] = graph_[id].in;
    switch (graph_[id].op) {
      case Op::Column: return {{{}, SparseRow::unit(variables_.at(id))}};
      case Op::Normal: return {{{}, SparseRow::unit(source_count_++)}};
      case Op::Neg: return zip_forms({}, form_of(a), std::minus<SparseReal>());
      case Op::Add: return form_sum(form_of(a), form_of(b));
      case Op::Sub: return zip_forms(form_of(a), form_of(b), std::minus<SparseReal>());
      case Op::Mul: return product(id);
      case Op::Fma: return form_sum(product(id), form_of(c));
      case Op::Div: return scaled_form(form_of(a), 1 / value(b));
      case Op::Select: return selected_form(condition(a), form_of(b), form_of(c));
      default: return form_of(a);  // a Copy
    }
  }

  NodeForm product(Id id) {
    const auto [a, b, c] = graph_[id].in;
    if (!linearity_.is_gaussian(b)) return scaled_form(form_of(a), value(b));
    if (!linearity_.is_gaussian(a)) return scaled_form(form_of(b), value(a));
    return square_of(form_of(linearity_.base_of(a)).affine, multiple_of_base(a) * multiple_of_base(b));
  }

  NodeForm square_of(const AffineForm& base, const SparseReal& weight) {
    bases_.push_back(base);
    return {.weights = {{bases_.size() - 1, weight}}};
  }

  Real multiple_of_base(Id id) const {
    if (linearity_.base_of(id) == id) return 1;
    const auto [a, b, c] = graph_[id].in;
    switch (graph_[id].op) {
      case Op::Neg: return -multiple_of_base(a);
      case Op::Div: return multiple_of_base(a) / value(b);
      case Op::Mul: return linearity_.is_gaussian(a) ? multiple_of_base(a) * value(b) : value(a) * multiple_of_base(b);
      default: return multiple_of_base(a);
    }
  }

  void after_branch(const Region& branch) override {
    for (const Carried& variable : branch.carried) {
      if (!needs_form(variable.result)) continue;
      set_form(variable.result,
               selected_form(condition(branch.control), form_of(variable.next), form_of(variable.initial)));
    }
  }

  // Finds which Gaussian sources a loop's variable may read, by following it back to the nodes that have been replayed.
  LoopVariable loop_variable(const Carried& nodes) const {
    LoopVariable variable = {nodes};
    std::set<std::size_t> sources;
    const auto note = [&](const SparseRow& slopes) {
      for (std::size_t k = 0; k < slopes.size(); ++k) {
        if (!slopes[k].is_zero()) sources.insert(k);
      }
    };
    std::set<Id> seen;
    for (std::vector<Id> open = {nodes.initial, nodes.next}; !open.empty();) {
      const Id id = open.back();
      open.pop_back();
      if (!linearity_.is_gaussian(id) || !seen.insert(id).second) continue;
      if (const auto known = forms_.find(id); known != forms_.end()) {
        note(known->second.affine.slopes);
        for (const auto& [square, weight] : known->second.weights) note(bases_[square].slopes);
        variable.has_squares |= !known->second.weights.empty();
        continue;
      }
      variable.reads_draws |= graph_[id].op == Op::Normal;
      variable.has_squares |= linearity_.is_square(id);
      std::ranges::copy(function_.operands(id), std::back_inserter(open));
    }
    variable.sources.assign(sources.begin(), sources.end());
    return variable;
  }

  void before_loop(std::uint32_t region) override {
    GaussianLoop loop = {{}, source_count_, source_count_};
    for (const Carried& nodes : graph_.regions[region].carried) {
      if (!needs_form(nodes.result) && !needs_form(nodes.inside)) continue;
      LoopVariable variable = loop_variable(nodes);
      std::vector<std::size_t> places = variable.sources;
      if (variable.reads_draws) std::ranges::copy(places_from(loop.first_draw, ++source_count_), back_inserter(places));
      variable.slopes = CarriedRow(places, {});
      if (const std::size_t size = variable.sources.size() + 1; variable.has_squares) {
        variable.rest = CarriedRow({0}, {});
        variable.weights = CarriedRow(places_from(0, size), {});
        for (std::size_t j = 0; j < size; ++j) variable.bases.emplace_back(places_from(j + 1, size), SparseRow());
      }
      store(variable, form_of(nodes.initial));
      loop.variables.push_back(std::move(variable));
    }
    loop.end_of_draws = source_count_;
    loops_.push_back(std::move(loop));
  }

  void before_pass(std::uint32_t /*region*/) override {
    for (const LoopVariable& variable : loops_.back().variables) set_form(variable.nodes.inside, load(variable));
  }

  void after_pass(std::uint32_t /*region*/) override {
    const GaussianLoop& loop = loops_.back();
    std::vector<SparseRow> noise;
    for (const LoopVariable& variable : loop.variables) {
      if (!variable.reads_draws) continue;
      noise.push_back(form_of(variable.nodes.next).affine.slopes.part(loop.first_draw, source_count_));
    }
    noise = triangular_factor(noise);
    auto row = noise.begin();
    for (const LoopVariable& variable : loop.variables) {
      NodeForm form = form_of(variable.nodes.next);
      form.affine.slopes = form.affine.slopes.part(0, loop.first_draw);
      if (variable.reads_draws) {
        for (std::size_t j = 0; j < row->size(); ++j) form.affine.slopes.set(loop.first_draw + j, (*row)[j]);
        ++row;
      }
      store(variable, form);
    }
    source_count_ = loop.end_of_draws;
  }

  void after_loop(std::uint32_t /*region*/) override {
    for (const LoopVariable& variable : loops_.back().variables) set_form(variable.nodes.result, load(variable));
    loops_.pop_back();
  }

  void store(const LoopVariable& variable, const NodeForm& form) const {
    variable.slopes.write(form.affine.slopes);
    if (!variable.has_squares) return;
    const std::size_t size = variable.sources.size();
    // A row for each source and one for the constant; a column for each square.
    std::vector<SparseRow> coefficients(size + 1);
    SparseRow weights, rest;
    Bool adds = false, subtracts = false;
    std::size_t column = 0;
    for (const auto& [square, weight] : form.weights) {
      const AffineForm base = masked_base({weight, bases_[square]});
      for (std::size_t i = 0; i < size; ++i) coefficients[i].set(column, base.slopes[variable.sources[i]]);
      coefficients[size].set(column, base.value);
      weights.set(column++, weight);
      adds = adds || weight.real() > 0, subtracts = subtracts || weight.real() < 0;
    }
    require(!(adds && subtracts),
            "a loop both adds and subtracts squares of Gaussian states, which a Kalman filter cannot keep apart: "
            "give each sum a variable of its own",
            SourceLine("", 0));
    const UnitTriangular parts = orthogonalise(coefficients, &weights);
    rest.set(0, form.affine.value);
    variable.rest.write(rest);
    variable.weights.write(parts.diagonal);
    for (std::size_t j = 0; j <= size; ++j) {
      SparseRow base;
      for (std::size_t i = j + 1; i <= size; ++i) base.set(i, parts.lower[i][j]);
      variable.bases[j].write(base);
    }
  }

  NodeForm load(const LoopVariable& variable) {
    NodeForm form = {{variable.rest.read()[0], variable.slopes.read()}};
    const SparseRow weights = variable.weights.read();
    for (std::size_t j = 0, size = variable.sources.size(); j < variable.bases.size(); ++j) {
      SparseRow row = variable.bases[j].read();
      row.set(j, Real(1));
      AffineForm base = {row[size]};
      for (std::size_t i = j; i < size; ++i) base.slopes.set(variable.sources[i], row[i]);
      form.weights.merge(square_of(base, weights[j]).weights);
    }
    return form;
  }

  const FunctionGraph& function_;
  const Linearity& linearity_;
  JointNormal& sources_;
  std::size_t source_count_;  // the number of sources, counting draws not yet added to `sources_`
  std::map<Id, std::uint32_t> variables_;
  std::vector<Slot> slots_;
  std::map<Id, NodeForm> forms_;
  std::vector<AffineForm> bases_;    // the affine forms that are squared
  std::vector<GaussianLoop> loops_;  // the loops that are being replayed
};

}  // namespace

std::vector<QuadraticForm> replay_as_forms(const FunctionGraph& function, const Linearity& linearity,
                                           const std::vector<std::uint32_t>& variables, JointNormal& sources) {
  const FormReplay replay(function, linearity, variables, sources);
  std::vector<QuadraticForm> results;
  results.reserve(function.results.size());
  for (const Id id : function.results) results.push_back(replay.result(id));
  for (const auto& [variable, id] : function.assigned) assign(variable, replay.value(id));
  return results;
}

}  // namespace shoal
