// Builds a result's groups and variables, and checks that their names and sizes are consistent.

#include <algorithm>
#include <numeric>
#include <shoal/support/dataset.hpp>
#include <shoal/support/error.hpp>

namespace shoal {
namespace {

[[noreturn]] void fail(const Dataset::Group& group, const char* problem, std::string_view name) {
  throw Error("the result's group \"" + group.name() + "\" " + problem + " \"" + std::string(name) + '"');
}

}  // namespace

Dataset::Group& Dataset::Group::counter(std::string name, std::size_t size) {
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), 0.0);
  return insert({std::move(name), Dimension::Kind::Counter, std::move(values)});
}

Dataset::Group& Dataset::Group::coordinates(std::string name, std::vector<double> values, bool dates) {
  return insert({std::move(name), dates ? Dimension::Kind::Date : Dimension::Kind::Number, std::move(values)});
}

Dataset::Group& Dataset::Group::labels(std::string name, std::vector<std::string> labels) {
  return insert({std::move(name), Dimension::Kind::Text, {}, std::move(labels)});
}

Dataset::Group& Dataset::Group::insert(Dimension dimension) {
  const bool is_taken = std::ranges::count(dimensions_, dimension.name, &Dimension::name) > 0;
  if (is_taken) fail(*this, "already has the dimension", dimension.name);
  dimensions_.push_back(std::move(dimension));
  return *this;
}

Dataset::Group& Dataset::Group::add(std::string name, std::vector<std::string> dimensions, std::vector<double> values,
                                    bool dates) {
  if (places_.contains(name)) fail(*this, "already has the variable", name);
  std::size_t size = 1;
  for (const std::string& axis : dimensions) {
    if (std::ranges::count(dimensions, axis) > 1) fail(*this, "was given one dimension twice for", name);
    size *= dimension(axis).size();
  }
  if (values.size() != size) fail(*this, "was given the wrong number of values for", name);
  places_.emplace(name, variables_.size());
  variables_.push_back({std::move(name), std::move(dimensions), std::move(values), dates});
  return *this;
}

const Dataset::Dimension& Dataset::Group::dimension(std::string_view name) const {
  const auto found = std::ranges::find(dimensions_, name, &Dimension::name);
  if (found != dimensions_.end()) return *found;
  fail(*this, "has no dimension", name);
}

const Dataset::Variable& Dataset::Group::variable(std::string_view name) const {
  if (const auto found = places_.find(name); found != places_.end()) return variables_[found->second];
  fail(*this, "has no variable", name);
}

Dataset::Group& Dataset::group(std::string_view name) {
  const auto found = std::ranges::find(groups_, name, &Group::name);
  return found != groups_.end() ? *found : groups_.emplace_back(std::string(name));
}

const Dataset::Group& Dataset::group(std::string_view name) const {
  const auto found = std::ranges::find(groups_, name, &Group::name);
  if (found == groups_.end()) throw Error("the result has no group \"" + std::string(name) + '"');
  return *found;
}

Dataset& Dataset::set(std::string_view name, Value value) {
  const auto found = std::ranges::find(attributes_, name, &std::pair<std::string, Value>::first);
  (found != attributes_.end() ? *found : attributes_.emplace_back(name, Value())).second = std::move(value);
  return *this;
}

}  // namespace shoal
