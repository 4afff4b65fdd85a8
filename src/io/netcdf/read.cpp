#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <numeric>
#include <shoal/support/error.hpp>

#include "io/formats.hpp"
#include "io/names.hpp"
#include "io/netcdf/date_units.hpp"
#include "io/netcdf/library.hpp"

namespace shoal::io {
namespace {

constexpr std::size_t most_values = 1'000'000'000;

using NameBuffer = std::array<char, NC_MAX_NAME + 1>;

class NetcdfReader {
 public:
  explicit NetcdfReader(const std::string& path) : path_(path) {
    // The path is made absolute, since netCDF would treat some relative paths as URLs, and fetch them.
    std::error_code error;
    const std::string local = std::filesystem::canonical(path, error);
    if (error) fail(error.message());
    check(nc_.open(local.c_str(), NC_NOWRITE, &file_.id));
  }

  Dataset read(const std::string& only) {
    Dataset dataset;
    group_ = file_.id;
    int count = 0;
    check(nc_.inq_natts(group_, &count));
    for (int i = 0; i < count; ++i) {
      NameBuffer name{};
      check(nc_.inq_attname(group_, NC_GLOBAL, i, name.data()));
      dataset.set(name.data(), attribute(NC_GLOBAL, name.data(), ""));
    }
    check(nc_.inq_grps(file_.id, &count, nullptr));
    std::vector<int> groups(count);
    check(nc_.inq_grps(file_.id, nullptr, groups.data()));
    for (const int group : groups) {
      NameBuffer name{};
      check(nc_.inq_grpname(group_ = group, name.data()));
      if (only.empty() || only == name.data()) read_group(dataset.group(name.data()));
    }
    return dataset;
  }

 private:
  struct Stored {
    std::string name;
    nc_type type = NC_NAT;
    std::vector<int> dimensions;
  };

  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format("cannot read {}: {}", path_, why));
  }
  void check(int status) const {
    if (status != NC_NOERR) fail(fmt::format("{}; it may be damaged", nc_.strerror(status)));
  }

  std::vector<std::string> adopt(std::vector<char*> strings) {
    std::vector<std::string> texts(strings.size());
    std::ranges::transform(strings, texts.begin(), [](const char* text) { return text ? text : ""; });
    nc_.free_string(strings.size(), strings.data());
    return texts;
  }

  Dataset::Value attribute(int variable, const char* name, const std::string& otherwise) {
    nc_type type = NC_NAT;
    std::size_t length = 0;
    const int status = nc_.inq_att(group_, variable, name, &type, &length);
    if (status == NC_ENOTATT) return otherwise;
    check(status);
    const auto get = [&](void* into) { check(nc_.get_att(group_, variable, name, into)); };
    if (type == NC_CHAR) {
      std::string text(length, '\0');
      get(text.data());
      return text;
    }
    if (length != 1) return otherwise;
    if (type == NC_STRING) {
      char* text = nullptr;
      get(static_cast<void*>(&text));
      return adopt({text}).front();
    }
    if (std::uint64_t count = 0; type == NC_UINT64) {
      get(&count);
      return count;
    }
    double number = 0;
    check(nc_.get_att_double(group_, variable, name, &number));
    return number;
  }

  Stored stored(int variable) {
    NameBuffer name{};
    Stored found;
    int rank = 0;
    check(nc_.inq_var(group_, variable, name.data(), &found.type, &rank, nullptr, nullptr));
    found.dimensions.resize(rank);
    check(nc_.inq_var(group_, variable, nullptr, nullptr, nullptr, found.dimensions.data(), nullptr));
    found.name = text_of(attribute(variable, "long_name", name.data()));
    return found;
  }

  const Dataset::Dimension& dimension(int id) {
    using Kind = Dataset::Dimension::Kind;
    const auto [entry, is_new] = dimensions_.try_emplace(id);
    Dataset::Dimension& found = entry->second;
    if (!is_new) return found;
    NameBuffer name{};
    std::size_t size = 0;
    check(nc_.inq_dim(group_, id, name.data(), &size));
    if (size > most_values) fail("it holds more than the limit of 10^9 values");
    found = {name.data(), Kind::Counter, std::vector<double>(size)};
    std::iota(found.values.begin(), found.values.end(), 0.0);

    int variable = 0;
    if (nc_.inq_varid(group_, name.data(), &variable) != NC_NOERR) return found;
    const Stored coordinates = stored(variable);
    if (coordinates.dimensions != std::vector{id}) return found;
    if (coordinates.type == NC_STRING) {
      std::vector<char*> labels(size);
      if (size > 0) check(nc_.get_var_string(group_, variable, labels.data()));
      return found = {coordinates.name, Kind::Text, {}, adopt(labels)};
    }
    std::vector<double> values = numbers(variable, size);
    const bool dates = holds_dates(variable);
    const bool counts = coordinates.type != NC_DOUBLE && values == found.values;
    return found = {coordinates.name, dates ? Kind::Date : counts ? Kind::Counter : Kind::Number, std::move(values)};
  }

  const DateUnit* date_unit(int variable) {
    const std::string name = text_of(attribute(variable, "units", ""));
    const auto* unit = std::ranges::find_if(date_units, [&](const DateUnit& own) { return name == own.name; });
    return unit == date_units.end() ? nullptr : unit;
  }
  bool holds_dates(int variable) { return date_unit(variable) != nullptr; }

  std::vector<double> numbers(int variable, std::size_t size) {
    std::vector<double> values(size);
    if (size > 0) check(nc_.get_var_double(group_, variable, values.data()));
    if (const DateUnit* unit = date_unit(variable); unit != nullptr && unit->per_day > 1) {
      for (double& value : values) value = value == missing_date ? NAN : unit->days_of(value);
    }
    return values;
  }

  static void declare(Dataset::Group& group, const Dataset::Dimension& axis) {
    using Kind = Dataset::Dimension::Kind;
    if (std::ranges::count(group.dimensions(), axis.name, &Dataset::Dimension::name) > 0) return;
    switch (axis.kind) {
      case Kind::Counter: group.counter(axis.name, axis.size()); break;
      case Kind::Text: group.labels(axis.name, axis.labels); break;
      default: group.coordinates(axis.name, axis.values, axis.kind == Kind::Date);
    }
  }

  // A variable's last dimensions, if they are called NAME_dim_K, are the indices of its elements.
  void read_array(Dataset::Group& group, int variable, const Stored& array) {
    std::vector<std::string> dimensions;
    std::vector<const Dataset::Dimension*> indices;
    double size = 1;
    std::size_t elements = 1;
    for (const int id : array.dimensions) {
      const Dataset::Dimension& axis = dimension(id);
      size *= static_cast<double>(axis.size());
      if (!indices.empty() || axis.name.starts_with(array.name + "_dim_")) {
        indices.push_back(&axis);
        elements *= axis.size();
      } else {
        declare(group, axis);
        dimensions.push_back(axis.name);
      }
    }
    if ((values_read_ += size) > most_values) fail("it holds more than the limit of 10^9 values");
    const std::vector<double> all = numbers(variable, static_cast<std::size_t>(size));
    for (std::size_t element = 0; element < elements; ++element) {
      ElementName name{array.name, std::vector<std::string>(indices.size())};
      for (std::size_t axis = indices.size(), rest = element; axis-- > 0; rest /= indices[axis]->size()) {
        name.indices[axis] = coordinate_text(*indices[axis], rest % indices[axis]->size());
      }
      std::vector<double> values(all.size() / elements);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = all[i * elements + element];
      group.add(name.joined(), dimensions, std::move(values), holds_dates(variable));
    }
  }

  void read_group(Dataset::Group& group) {
    dimensions_.clear();
    int count = 0;
    check(nc_.inq_nvars(group_, &count));
    for (int variable = 0; variable < count; ++variable) {
      const Stored array = stored(variable);
      if (array.type != NC_STRING && array.type != NC_CHAR && !is_coordinate(variable, array)) {
        read_array(group, variable, array);
      }
    }
  }

  bool is_coordinate(int variable, const Stored& array) {
    if (array.dimensions.size() != 1) return false;
    NameBuffer name{};
    int named = -1;
    check(nc_.inq_dim(group_, array.dimensions.front(), name.data(), nullptr));
    return nc_.inq_varid(group_, name.data(), &named) == NC_NOERR && named == variable;
  }

  Netcdf& nc_ = Netcdf::get();
  std::string path_;
  OpenNetcdf file_;
  int group_ = 0;
  std::map<int, Dataset::Dimension> dimensions_;  // The current group's dimensions.
  double values_read_ = 0;
};

}  // namespace

Dataset read_netcdf(const std::string& path, const std::string& only) {
  const std::lock_guard lock(Netcdf::get().mutex);
  const auto read = [&] { return NetcdfReader(path).read(only); };
  if (!check_netcdf_seal(path)) try_reading_apart(path, read);
  return read();
}

}  // namespace shoal::io
