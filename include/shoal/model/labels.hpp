#pragma once
/// \file
/// \ingroup models
/// Names for the elements of an array, or for the values of a column of text.

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

/// Distinct names in a fixed order, such as `Labels{"child", "adult"}`. Each stands for its position, from 0.
class Labels {
 public:
  /// \throws ModelError if a name is empty or comes twice.
  Labels(std::vector<std::string> names);
  /// \throws ModelError if a name is empty or comes twice.
  Labels(std::initializer_list<const char*> names) : Labels(std::vector<std::string>(names.begin(), names.end())) {}

  std::size_t size() const { return names_.size(); }                ///< The number of names.
  const std::vector<std::string>& names() const { return names_; }  ///< The names, in order.
  /// The position of a name. \throws ModelError if there is no such name.
  std::size_t index(std::string_view name) const;

 private:
  std::vector<std::string> names_;
};

}  // namespace shoal
