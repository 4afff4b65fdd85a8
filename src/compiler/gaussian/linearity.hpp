#pragma once
// Which of a function's Gaussian values can stay distributions, and which must be drawn.
//
// The Gaussian sources are some of the function's inputs, and its normal draws. Each result allows some degree in them,
// and each operation passes a limit back to its operands: a sum passes its own, while a sine, a comparison or a divisor
// needs a number. A source of which a number is needed is sampled, and is Gaussian no more. Only the operations count,
// never the sizes of numbers, so a function that is nearly linear is not taken for linear.

#include <optional>

#include "compiler/function_graph.hpp"

namespace shoal {

// The highest power of the Gaussian sources that a value may have.
enum class Degree : std::uint8_t {
  Number,
  Affine,
  Quadratic,  // an affine value plus multiples of squares of affine values
  Any         // no result reads it, so it is just evaluated at the sources' mean
};

// What to do with a product of two Gaussian values, either of which could be sampled.
enum class Products { Leave, Resolve };

class Linearity {
 public:
  // A result that reads a Gaussian input and is needed as a number is realised: it is drawn, and the draw is a
  // measurement of its sources, which stay Gaussian (Schön, Gustafsson and Nordlund 2005).
  Linearity(const FunctionGraph& function, const std::vector<bool>& gaussian_inputs, std::vector<Degree> result_degrees,
            Products products = Products::Resolve);

  // Whether the node's value is a function of Gaussian sources that a result needs.
  bool is_gaussian(Id id) const { return id != none && gaussian_[id] && degrees_[id] != Degree::Any; }
  bool is_realised(Id id) const { return realised_[id]; }
  // If a node could not stay Gaussian because some operation needs it as a plain number, gives that operation's node.
  std::optional<Id> obstacle(Id id) const;
  // A draw that affects a result and cannot be kept as a distribution, if there is one. A uniform draw is preferred.
  std::optional<Id> sampled_draw() const;
  // Strips negations and factors that are not Gaussian from a Gaussian node, and gives the node that remains.
  Id base_of(Id id) const;
  // Whether the node multiplies two multiples of one Gaussian node.
  bool is_square(Id id) const;

 private:
  void find_gaussian_nodes();
  void pass_limits_back();
  void limit(Id id, Degree degree, Id cause);
  void limit_operands(Id id);
  bool has_gaussian_factors(Id id) const;
  bool sample_what_is_needed();
  bool resolve_a_product();
  std::size_t inputs_behind(Id id) const;

  const FunctionGraph& function_;
  const Graph& graph_;
  std::vector<Degree> result_degrees_;
  // The next three lines of vectors have one entry for each node.
  std::vector<bool> source_, gaussian_, reads_input_, is_result_, realised_;
  std::vector<Degree> degrees_;
  std::vector<Id> causes_, obstacles_;
  std::vector<std::pair<Id, Id>> chosen_factors_;  // each factor that is sampled, and its product
  std::vector<Id> pending_;
};

}  // namespace shoal
