#pragma once
/// \file
/// \ingroup support
/// The form that every result takes on its way to a file.

#include <concepts>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace shoal {

/// Named groups of variables over shared dimensions, with attributes that say how they were made.
///
///     Dataset result;
///     result.set("seed", seed).set("device", device_name);
///     result.group("posterior").counter("chain", 4).counter("draw", 1000).add("log_r", {"chain", "draw"}, draws);
class Dataset {
 public:
  /// One axis of a group, with a coordinate for each position.
  struct Dimension {
    /// What the coordinates are.
    enum class Kind {
      Counter,  ///< 0, 1, 2...
      Number,   ///< Any numbers.
      Date,     ///< Days since 1970-01-01.
      Text      ///< Labels.
    };
    std::string name;                 ///< Such as "time" or "chain".
    Kind kind = Kind::Counter;        ///< What the coordinates are.
    std::vector<double> values;       ///< The coordinates, unless they are text.
    std::vector<std::string> labels;  ///< The coordinates, when they are text.

    /// The number of positions.
    std::size_t size() const { return kind == Kind::Text ? labels.size() : values.size(); }
    /// Equal in name and coordinates.
    bool operator==(const Dimension&) const = default;
  };

  /// Numbers over some of a group's dimensions.
  struct Variable {
    std::string name;                     ///< `mean[2]`, `cov[0,1]` and `beta[Hull]` are elements of arrays.
    std::vector<std::string> dimensions;  ///< Their names; none for a single number.
    std::vector<double> values;           ///< The last dimension varies fastest. NaN is missing.
    bool dates = false;                   ///< Whether they are days since 1970-01-01.
  };

  /// Variables that belong together. A name given twice, an unknown dimension or a wrong size is an Error.
  class Group {
   public:
    /// An empty group.
    explicit Group(std::string name) : name_(std::move(name)) {}

    /// Adds a dimension that counts from 0.
    Group& counter(std::string name, std::size_t size);
    /// Adds a dimension with numbers or, if `dates`, days since 1970-01-01 as its coordinates.
    Group& coordinates(std::string name, std::vector<double> values, bool dates = false);
    /// Adds a dimension with text as its coordinates.
    Group& labels(std::string name, std::vector<std::string> labels);
    /// Adds a variable over dimensions that the group has: numbers or, if `dates`, days since 1970-01-01.
    Group& add(std::string name, std::vector<std::string> dimensions, std::vector<double> values, bool dates = false);

    /// The group's name.
    const std::string& name() const { return name_; }
    /// Its dimensions, in the order added.
    const std::vector<Dimension>& dimensions() const { return dimensions_; }
    /// Its variables, in the order added.
    const std::vector<Variable>& variables() const { return variables_; }
    /// The dimension of that name.
    const Dimension& dimension(std::string_view name) const;
    /// The variable of that name.
    const Variable& variable(std::string_view name) const;

   private:
    Group& insert(Dimension dimension);

    std::string name_;
    std::vector<Dimension> dimensions_;
    std::vector<Variable> variables_;
    std::map<std::string, std::size_t, std::less<>> places_;  // The index of each variable, by name.
  };

  /// An attribute's value.
  using Value = std::variant<std::string, double, std::uint64_t>;

  /// The group of that name, added if it is new. The reference lasts as long as the dataset.
  Group& group(std::string_view name);
  /// The group of that name, which must exist.
  const Group& group(std::string_view name) const;
  /// All groups, in the order added.
  const std::deque<Group>& groups() const { return groups_; }

  /// Sets an attribute, such as "model", "options", "seed" or "device". Writers add shoal's version themselves.
  Dataset& set(std::string_view name, Value value);
  /// Sets an attribute to an integer of any type.
  template <std::integral Integer>
  Dataset& set(std::string_view name, Integer value) {
    return set(name, value >= Integer{} ? Value(static_cast<std::uint64_t>(value)) : Value(static_cast<double>(value)));
  }
  /// All attributes, in the order first set.
  const std::vector<std::pair<std::string, Value>>& attributes() const { return attributes_; }

 private:
  std::deque<Group> groups_;
  std::vector<std::pair<std::string, Value>> attributes_;
};

}  // namespace shoal
