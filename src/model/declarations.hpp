#pragma once
// The variables and options that a model's constructor declared.

#include <array>
#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <shoal/model/model.hpp>
#include <shoal/model/outline.hpp>

namespace shoal {
namespace detail {

enum class Role { Parameter, State, Observed, Input, Derived };

template <class T>
struct ByRole : std::array<T, 5> {
  T& operator[](Role role) { return this->at(static_cast<std::size_t>(role)); }
  const T& operator[](Role role) const { return this->at(static_cast<std::size_t>(role)); }
};

// One variable, or one array of them.
struct Declaration {
  Role role;
  std::string name;
  std::size_t first, size;       // Its range among all the elements of its role.
  std::optional<Reset> counter;  // Set only for a counter.
};

struct Declarations {
  std::vector<Declaration> all;
  ByRole<std::vector<std::string>> names;  // The name of each element.
  std::set<std::string> taken;
  std::vector<ParameterOutline> parameters;
  std::optional<double> start;
  std::vector<Interpolation> interpolations;                       // For each input.
  std::map<std::string, std::vector<std::string>> levels;          // As in Outline.
  std::map<std::string, std::size_t> lists;                        // The column and the size of each observation list.
  std::vector<std::pair<std::string, std::vector<Place>>> blocks;  // The calls of Model::add_block().
  std::optional<Table> distances;

  ModelOptions given_options;
  std::vector<Outline::Option> read_options;
  Data data;
  // The model has called column(), has_column() or column_names().
  mutable std::atomic<bool> asked_for_columns = false;
};

}  // namespace detail

const detail::Declarations& declarations_of(const Model& model);

}  // namespace shoal
