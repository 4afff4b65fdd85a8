// Model's declarations, its options, and its access to the data.

#include <fmt/core.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/trace.hpp>
#include <utility>

#include "model/tracer.hpp"
#include "support/numbers.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

using detail::Declarations;
using detail::Role;
using detail::Tracer;

thread_local const detail::Construction* construction = nullptr;

void check_not_tracing(const Model& model, const std::string& what) {
  if (Tracer::of(model) == nullptr) return;
  throw ModelError(fmt::format("{} inside a method: do it in a member's initialiser or in the constructor", what));
}

detail::Place declare(const Model& model, Declarations& declarations, Role role, const std::string& name,
                      const std::vector<std::string>& elements, bool counter = false) {
  check_not_tracing(model, name + " is declared");
  for (const std::string& element : elements) {
    if (element.empty()) throw ModelError("a variable needs a name");
    if (!declarations.taken.insert(element).second)
      throw ModelError(fmt::format("two variables are named {}", element));
  }
  std::vector<std::string>& names = declarations.names[role];
  declarations.all.push_back({role, name, names.size(), elements.size(), counter});
  names.insert(names.end(), elements.begin(), elements.end());
  return {&model, declarations.all.size() - 1};
}

void check_array_size(const std::string& name, std::size_t size) {
  if (size <= max_operations) return;
  throw ModelError(fmt::format("{} has {} elements, but an array may have from 0 to {}", name,
                               static_cast<std::ptrdiff_t>(size), max_operations));
}

// The names name[0], name[1]... of an array's elements.
std::vector<std::string> numbered(const std::string& name, std::size_t size) {
  check_array_size(name, size);
  std::vector<std::string> names(size);
  for (std::size_t i = 0; i < size; ++i) names[i] = fmt::format("{}[{}]", name, i);
  return names;
}

std::string list_name(const std::vector<std::string>& columns) {
  return columns.empty() ? "{}" : fmt::format("{{{}, ...}}", columns.front());
}

void add_defaults(Declarations& declarations, const std::vector<double>& values, const Support& support) {
  const std::size_t first = declarations.parameters.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    declarations.parameters.push_back({.name = declarations.names[Role::Parameter][first + i],
                                       .value = values[i],
                                       .kind = support.kind,
                                       .lower = support.lower ? support.lower->constant() : -INFINITY,
                                       .upper = support.upper ? support.upper->constant() : INFINITY,
                                       .array_first = first,
                                       .array_size = values.size()});
  }
}

const Data& data_of(const Model& model) {
  declarations_of(model).asked_for_columns = true;
  const Tracer* tracer = Tracer::of(model);
  return tracer != nullptr ? tracer->data() : declarations_of(model).data;
}

const Data& data_for(const Model& model, const std::string& call) {
  if (data_of(model).rows() > 0) return data_of(model);
  throw InputError(fmt::format("the model calls {}, so it needs all of the data before it starts: give {}{}", call,
                               option_name("data", "FILE"),
                               Tracer::of(model) != nullptr ? "" : ", or pass the data to make_model()"));
}

}  // namespace

detail::Construction::Construction(const ModelOptions& options, const Data& data) : options(options), data(data) {
  construction = this;
}

detail::Construction::~Construction() { construction = nullptr; }

const Declarations& declarations_of(const Model& model) { return *model.declarations_; }

std::string class_name(const Model& model) {
  const std::string full = boost::core::demangle(typeid(model).name());
  const std::size_t scope = full.rfind("::", full.find('<'));
  return scope == std::string::npos ? full : full.substr(scope + 2);
}

Model::Model() : declarations_(std::make_unique<Declarations>()) {
  if (const detail::Construction* given = std::exchange(construction, nullptr)) {
    declarations_->given_options = given->options;
    declarations_->data = given->data;
  }
}

Model::~Model() = default;

void Model::prior() {}
void Model::initial() {}
void Model::move() {}
void Model::observe() {}
void Model::derive() {}
void Model::propose() {}
void Model::propose_initial() {}
void Model::look_ahead() {}

Parameter Model::parameter(const std::string& name, double value, const Support& support) {
  const detail::Place place = declare(*this, *declarations_, Role::Parameter, name, {name});
  add_defaults(*declarations_, {value}, support);
  return Parameter(place);
}

Parameters Model::parameters(const std::string& name, std::size_t size, double value, const Support& support) {
  check_array_size(name, size);
  return parameters(name, std::vector<double>(size, value), support);
}

Parameters Model::parameters(const std::string& name, const std::vector<double>& values, const Support& support) {
  const detail::Place place = declare(*this, *declarations_, Role::Parameter, name, numbered(name, values.size()));
  add_defaults(*declarations_, values, support);
  return {place, values.size()};
}

State Model::state(const std::string& name) { return State(declare(*this, *declarations_, Role::State, name, {name})); }

States Model::states(const std::string& name, std::size_t size) {
  return {declare(*this, *declarations_, Role::State, name, numbered(name, size)), size};
}

State Model::counter(const std::string& name) {
  return State(declare(*this, *declarations_, Role::State, name, {name}, true));
}

States Model::counters(const std::string& name, std::size_t size) {
  return {declare(*this, *declarations_, Role::State, name, numbered(name, size), true), size};
}

Observed Model::observed(const std::string& column) {
  return Observed(declare(*this, *declarations_, Role::Observed, column, {column}));
}

Observations Model::observations(const std::string& name, std::size_t size) {
  return {declare(*this, *declarations_, Role::Observed, name, numbered(name, size)), size};
}

Observations Model::observations(const std::vector<std::string>& columns) {
  return {declare(*this, *declarations_, Role::Observed, list_name(columns), columns), columns.size()};
}

Observations Model::observations(std::initializer_list<const char*> columns) {
  return observations(std::vector<std::string>(columns.begin(), columns.end()));
}

Input Model::input(const std::string& column) {
  return Input(declare(*this, *declarations_, Role::Input, column, {column}));
}

Inputs Model::inputs(const std::string& name, std::size_t size) {
  return {declare(*this, *declarations_, Role::Input, name, numbered(name, size)), size};
}

Inputs Model::inputs(const std::vector<std::string>& columns) {
  return {declare(*this, *declarations_, Role::Input, list_name(columns), columns), columns.size()};
}

Inputs Model::inputs(std::initializer_list<const char*> columns) {
  return inputs(std::vector<std::string>(columns.begin(), columns.end()));
}

Derived Model::derived(const std::string& name) {
  return Derived(declare(*this, *declarations_, Role::Derived, name, {name}));
}

Array<Derived> Model::derived(const std::string& name, std::size_t size) {
  return {declare(*this, *declarations_, Role::Derived, name, numbered(name, size)), size};
}

void Model::start_at(double time) {
  check_not_tracing(*this, "start_at() is called");
  declarations_->start = time;
}

std::string Model::text_option(const std::string& name, const std::string& fallback) const {
  std::string value = fallback;
  for (const auto& [given_name, given] : declarations_->given_options) {
    if (given_name == name) value = given;
  }
  Tracer* tracer = Tracer::of(*this);
  std::vector<Outline::Option>& read = tracer != nullptr ? tracer->options : declarations_->read_options;
  if (std::ranges::find(read, name, &Outline::Option::name) == read.end()) read.push_back({name, value});
  return value;
}

bool Model::flag_option(const std::string& name, bool fallback) const {
  const std::string text = text_option(name, fallback ? "true" : "false");
  if (text == "true" || text == "yes" || text == "1") return true;
  if (text == "false" || text == "no" || text == "0") return false;
  throw InputError(fmt::format("the option {} must be true or false, but it is '{}'", name, text));
}

double Model::number_option(const std::string& name, double fallback, bool whole, double least, double most) const {
  const std::string text = text_option(name, fmt::format("{}", fallback));
  const std::optional<double> number = parse_number(text);
  if (number &&
      (whole ? *number == std::floor(*number) && *number >= least && *number < most + 1 : !std::isnan(*number))) {
    return *number;
  }
  throw InputError(fmt::format("the option {} must be a {}, but it is '{}'", name,
                               whole ? fmt::format("whole number from {} to {}", least, most) : "number", text));
}

const std::vector<double>& Model::column(const std::string& name) const {
  return data_for(*this, fmt::format("column(\"{}\")", name)).column(name);
}

bool Model::has_column(const std::string& name) const { return data_of(*this).has(name); }

std::vector<std::string> Model::column_names() const { return data_for(*this, "column_names()").names(); }

Real Model::time() const { return Tracer::current(this, "time()").time(); }
Real Model::dt() const { return Tracer::current(this, "dt()").gap(); }

}  // namespace shoal
