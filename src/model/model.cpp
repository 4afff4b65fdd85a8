// Model's declarations, its options, and its access to the data.

#include <fmt/core.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/trace.hpp>
#include <utility>

#include "model/declared_columns.hpp"
#include "model/named_model.hpp"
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
                      const std::vector<std::string>& elements, const std::optional<Reset>& counter = {}) {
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

detail::Place declare_inputs(const Model& model, Declarations& declarations, const std::string& name,
                             const std::vector<std::string>& columns, Interpolation between) {
  const detail::Place place = declare(model, declarations, Role::Input, name, columns);
  declarations.interpolations.resize(declarations.names[Role::Input].size(), between);
  return place;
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

// The names name[LABEL]. In such a name a comma would separate two indices and a bracket would end them, so those are
// replaced.
std::vector<std::string> labelled(const std::string& name, const Labels& labels) {
  check_array_size(name, labels.size());
  std::vector<std::string> names = labels.names();
  for (std::string& label : names) {
    for (char& c : label) c = c == ',' ? ';' : c == '[' ? '(' : c == ']' ? ')' : c;
    label = fmt::format("{}[{}]", name, label);
  }
  return names;
}

// The names name[1,0], name[2,0], name[2,1]... of the elements below a square matrix's diagonal.
std::vector<std::string> below_diagonal(const std::string& name, std::size_t rows) {
  check_array_size(name, rows);
  check_array_size(name, rows * (rows - 1) / 2);
  std::vector<std::string> names;
  for (std::size_t i = 1; i < rows; ++i) {
    for (std::size_t j = 0; j < i; ++j) names.push_back(fmt::format("{}[{},{}]", name, i, j));
  }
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

detail::Place declare_correlations(const Model& model, Declarations& declarations, const std::string& name,
                                   std::size_t rows, Support::Kind kind) {
  const std::vector<std::string> names = below_diagonal(name, rows);
  const detail::Place place = declare(model, declarations, Role::Parameter, name, names);
  add_defaults(declarations, std::vector<double>(names.size()), {kind, -1, 1});
  return place;
}

const Data& data_of(const Model& model) {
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

Reset Reset::every(double period, double origin) {
  if (period > 0 && std::isfinite(period) && std::isfinite(origin)) return {.period = period, .origin = origin};
  throw ModelError(
      fmt::format("a counter's period must be positive and its origin finite, but they are {} and {}", period, origin));
}

Reset Reset::after(std::string observation) {
  if (observation.empty()) throw ModelError("Reset::after() needs the name of an observation");
  return {.observation = std::move(observation)};
}

detail::Construction::Construction(const ModelOptions& options, const Data& data) : options(options), data(data) {
  construction = this;
}

detail::Construction::~Construction() { construction = nullptr; }

const Declarations& declarations_of(const Model& model) { return *model.declarations_; }

std::string class_name(const Model& model) {
  if (const auto* named = dynamic_cast<const detail::NamedModel*>(&model)) return named->name();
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

Parameters Model::parameters(const std::string& name, const Labels& labels, double value, const Support& support) {
  return parameters(name, labels, std::vector<double>(labels.size(), value), support);
}

Parameters Model::parameters(const std::string& name, const Labels& labels, const std::vector<double>& values,
                             const Support& support) {
  if (values.size() != labels.size()) {
    throw ModelError(fmt::format("{} has {} labels, but {} default values", name, labels.size(), values.size()));
  }
  const detail::Place place = declare(*this, *declarations_, Role::Parameter, name, labelled(name, labels));
  add_defaults(*declarations_, values, support);
  return {place, values.size()};
}

Parameters Model::correlations(const std::string& name, std::size_t rows) {
  return {declare_correlations(*this, *declarations_, name, rows, Support::Kind::Correlations), rows * (rows - 1) / 2};
}

Parameters Model::cholesky_correlations(const std::string& name, std::size_t rows) {
  return {declare_correlations(*this, *declarations_, name, rows, Support::Kind::CholeskyCorrelations),
          rows * (rows - 1) / 2};
}

State Model::state(const std::string& name) { return State(declare(*this, *declarations_, Role::State, name, {name})); }

States Model::states(const std::string& name, std::size_t size) {
  return {declare(*this, *declarations_, Role::State, name, numbered(name, size)), size};
}

States Model::states(const std::string& name, const Labels& labels) {
  return {declare(*this, *declarations_, Role::State, name, labelled(name, labels)), labels.size()};
}

State Model::counter(const std::string& name, const Reset& reset) {
  return State(declare(*this, *declarations_, Role::State, name, {name}, reset));
}

States Model::counters(const std::string& name, std::size_t size, const Reset& reset) {
  return {declare(*this, *declarations_, Role::State, name, numbered(name, size), reset), size};
}

States Model::counters(const std::string& name, const Labels& labels, const Reset& reset) {
  return {declare(*this, *declarations_, Role::State, name, labelled(name, labels), reset), labels.size()};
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

Observations Model::observations(const std::string& name, const Labels& labels) {
  return {declare(*this, *declarations_, Role::Observed, name, labelled(name, labels)), labels.size()};
}

Observed Model::observed(const std::string& column, const Labels& levels) {
  declarations_->levels[column] = levels.names();
  return observed(column);
}

Observations Model::observation_list(const std::string& column, std::size_t most) {
  if (most == 0) throw ModelError(fmt::format("the list {} needs room for at least one observation", column));
  declarations_->lists[column] = most;
  return observations(column, most);
}

Input Model::input(const std::string& column, Interpolation between) {
  return Input(declare_inputs(*this, *declarations_, column, {column}, between));
}

// An input with labels is never interpolated, since a value between two labels would mean nothing.
Input Model::input(const std::string& column, const Labels& levels) {
  declarations_->levels[column] = levels.names();
  return input(column, Interpolation::Step);
}

Inputs Model::inputs(const std::string& name, std::size_t size, Interpolation between) {
  return {declare_inputs(*this, *declarations_, name, numbered(name, size), between), size};
}

Inputs Model::inputs(const std::string& name, const Labels& labels, Interpolation between) {
  return {declare_inputs(*this, *declarations_, name, labelled(name, labels), between), labels.size()};
}

Inputs Model::inputs(const std::vector<std::string>& columns, Interpolation between) {
  return {declare_inputs(*this, *declarations_, list_name(columns), columns, between), columns.size()};
}

Inputs Model::inputs(std::initializer_list<const char*> columns, Interpolation between) {
  return inputs(std::vector<std::string>(columns.begin(), columns.end()), between);
}

Derived Model::derived(const std::string& name) {
  return Derived(declare(*this, *declarations_, Role::Derived, name, {name}));
}

Array<Derived> Model::derived(const std::string& name, std::size_t size) {
  return {declare(*this, *declarations_, Role::Derived, name, numbered(name, size)), size};
}

Array<Derived> Model::derived(const std::string& name, const Labels& labels) {
  return {declare(*this, *declarations_, Role::Derived, name, labelled(name, labels)), labels.size()};
}

void Model::start_at(double time) {
  check_not_tracing(*this, "start_at() is called");
  declarations_->start = time;
}

void Model::add_block(const std::string& name, const std::vector<BlockMember>& members) {
  check_not_tracing(*this, "add_block() is called");
  std::vector<detail::Place>& places = declarations_->blocks.emplace_back(name, 0).second;
  for (const BlockMember& member : members) places.insert(places.end(), member.places.begin(), member.places.end());
  if (std::ranges::any_of(places, [&](const detail::Place& place) { return place.model != this; })) {
    throw ModelError(fmt::format("the block {} lists a variable of another model", name));
  }
}

void Model::set_distances(const Table& distances) {
  check_not_tracing(*this, "set_distances() is called");
  declarations_->distances = distances;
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
  declarations_->asked_for_columns = true;
  return data_for(*this, fmt::format("column(\"{}\")", name)).column(name);
}

bool Model::has_column(const std::string& name) const {
  declarations_->asked_for_columns = true;
  return data_of(*this).has(name);
}

std::vector<std::string> Model::column_names() const {
  declarations_->asked_for_columns = true;
  return data_for(*this, "column_names()").names();
}

Labels Model::levels(const std::string& name) const {
  return detail::levels_of(data_for(*this, fmt::format("levels(\"{}\")", name)), name);
}

Real Model::time() const { return Tracer::current(this, "time()").time(); }
Real Model::dt() const { return Tracer::current(this, "dt()").gap(); }

}  // namespace shoal
