#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <shoal/support/error.hpp>

#include "io/arrays.hpp"
#include "io/formats.hpp"
#include "io/names.hpp"
#include "io/netcdf/date_units.hpp"
#include "io/netcdf/library.hpp"
#include "support/names.hpp"

namespace shoal::io {
namespace {

using Dimension = Dataset::Dimension;
using Kind = Dimension::Kind;

// A name that netCDF allows and that is not yet taken. A changed name never takes one that another array wants.
std::string legal_name(std::string_view wanted, std::set<std::string>& taken,
                       const std::set<std::string>& others = {}) {
  std::string name = valid_utf8(wanted.substr(0, 60));
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < ' ' || c == '/' || c == 0x7F; }, '_');
  const auto may_start = [](unsigned char c) { return c >= 0x80 || c == '_' || std::isalnum(c) != 0; };
  if (name.empty() || !may_start(name.front())) name.insert(name.begin(), '_');
  while (name.back() == ' ' || (name != wanted && others.contains(name)) || !taken.insert(name).second) name += '_';
  return name;
}

// The coarsest unit that holds every one of these dates exactly; days if none does.
const DateUnit& unit_for(const std::vector<double>& dates) {
  for (const DateUnit& unit : date_units) {
    const auto fits = [&](double days) {
      return std::isnan(days) || (std::abs(unit.count_of(days)) < 0x1p53 && unit.days_of(unit.count_of(days)) == days);
    };
    if (std::ranges::all_of(dates, fits)) return unit;
  }
  return date_units.front();
}

// An array is stored in equal chunks of at most 4 MiB, each with a checksum.
std::vector<std::size_t> chunk_of(std::vector<std::size_t> sizes) {
  std::size_t room = 1 << 19;
  for (auto size = sizes.rbegin(); size != sizes.rend(); room /= *size++) {
    const std::size_t pieces = (*size + room - 1) / room;
    *size = (*size + pieces - 1) / pieces;
  }
  return sizes;
}

class NetcdfWriter {
 public:
  explicit NetcdfWriter(const WholeFile& file) : path_(file.path()) {
    check(nc_.create(file.draft().c_str(), NC_NETCDF4 | NC_CLOBBER, &file_.id));
  }

  void write(const Dataset& dataset) {
    const auto attributes = recorded_attributes(dataset);
    put_attributes(file_.id, attributes);
    std::set<std::string> group_names;
    for (const Dataset::Group& group : dataset.groups()) {
      check(nc_.def_grp(file_.id, legal_name(group.name(), group_names).c_str(), &group_));
      put_attributes(group_, attributes);  // Each group repeats them, as xarray opens one group at a time.
      names_.clear();
      std::map<std::string, int> dimensions;
      const std::vector<Array> arrays = arrays_of(group);
      array_names_.clear();
      for (const Array& array : arrays) array_names_.insert(array.name);
      for (const Dimension& dimension : group.dimensions()) {
        dimensions[dimension.name] = put_dimension(dimension, legal_name(dimension.name, names_));
      }
      for (const Array& array : arrays) put_array(array, dimensions);
    }
    check(nc_.close(file_.release()));
  }

 private:
  void check(int status) const {
    if (status != NC_NOERR) throw Error(fmt::format("cannot write {}: {}", path_, nc_.strerror(status)));
  }

  void put_text(int group, int variable, const char* name, std::string_view text) {
    const std::string valid = valid_utf8(text);
    const char* start = valid.c_str();
    check(nc_.put_att(group, variable, name, NC_STRING, 1, static_cast<const void*>(&start)));
  }

  void put_attributes(int group, const std::vector<std::pair<std::string, Dataset::Value>>& attributes) {
    std::set<std::string> taken;
    for (const auto& [wanted, value] : attributes) {
      const std::string name = legal_name(wanted, taken);
      if (const auto* number = std::get_if<double>(&value)) {
        check(nc_.put_att(group, NC_GLOBAL, name.c_str(), NC_DOUBLE, 1, number));
      } else if (const auto* count = std::get_if<std::uint64_t>(&value)) {
        check(nc_.put_att(group, NC_GLOBAL, name.c_str(), NC_UINT64, 1, count));
      } else {
        put_text(group, NC_GLOBAL, name.c_str(), text_of(value));
      }
    }
  }

  int define(const std::string& wanted, const std::string& name, nc_type type, const std::vector<int>& dimensions) {
    int variable = 0;
    check(nc_.def_var(group_, name.c_str(), type, static_cast<int>(dimensions.size()), dimensions.data(), &variable));
    if (name != wanted) put_text(group_, variable, "long_name", wanted);
    return variable;
  }

  // Defines a variable of numbers, or of dates, and writes it.
  void put_numbers(const std::string& wanted, const std::string& name, nc_type type, const std::vector<int>& dimensions,
                   const std::vector<double>& values, bool dates, bool may_be_missing) {
    const DateUnit& unit = dates ? unit_for(values) : date_units.front();
    std::vector<double> counts(unit.per_day > 1 ? values.size() : 0);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      counts[i] = std::isnan(values[i]) ? missing_date : unit.count_of(values[i]);
    }
    const int variable = define(wanted, name, counts.empty() ? type : NC_INT64, dimensions);
    const double no_number = NAN;
    const auto no_count = static_cast<long long>(missing_date);
    if (may_be_missing) {
      check(nc_.def_var_fill(group_, variable, NC_FILL,
                             counts.empty() ? static_cast<const void*>(&no_number) : &no_count));
    }
    if (dates) {
      put_text(group_, variable, "units", unit.name);
      put_text(group_, variable, "calendar", "proleptic_gregorian");
    }
    if (values.empty()) return;
    // Each array also gets netCDF's own Fletcher-32 checksum, since other programs do not verify shoal's.
    if (!dimensions.empty()) {
      std::vector<std::size_t> sizes(dimensions.size());
      std::ranges::transform(dimensions, sizes.begin(), [&](int id) { return sizes_.at(id); });
      check(nc_.def_var_chunking(group_, variable, NC_CHUNKED, chunk_of(sizes).data()));
      check(nc_.def_var_fletcher32(group_, variable, NC_FLETCHER32));
    }
    check(nc_.put_var_double(group_, variable, (counts.empty() ? values : counts).data()));
  }

  int put_dimension(const Dimension& dimension, const std::string& name) {
    int id = 0;
    check(nc_.def_dim(group_, name.c_str(), dimension.size(), &id));
    sizes_[id] = dimension.size();
    if (dimension.kind != Kind::Text) {
      put_numbers(dimension.name, name, dimension.kind == Kind::Counter ? NC_INT64 : NC_DOUBLE, {id}, dimension.values,
                  dimension.kind == Kind::Date, false);
      return id;
    }
    const int variable = define(dimension.name, name, NC_STRING, {id});
    std::vector<std::string> labels(dimension.labels.size());
    std::vector<const char*> starts(labels.size());
    for (std::size_t i = 0; i < labels.size(); ++i) starts[i] = (labels[i] = valid_utf8(dimension.labels[i])).c_str();
    if (!starts.empty()) check(nc_.put_var_string(group_, variable, starts.data()));
    return id;
  }

  void put_array(const Array& array, const std::map<std::string, int>& dimensions) {
    const Dataset::Variable& first = *array.elements.front();
    std::vector<int> ids;
    for (const std::string& name : first.dimensions) ids.push_back(dimensions.at(name));
    for (const Dimension& axis : array.axes) {
      const std::string spare = spare_name(axis.name, [&](const auto& name) { return array_names_.contains(name); });
      ids.push_back(put_dimension(axis, legal_name(spare, names_, array_names_)));
    }
    const std::size_t count = array.elements.size();
    std::vector<double> interleaved(count == 1 ? 0 : count * first.values.size());
    for (std::size_t i = 0; i < interleaved.size(); ++i) interleaved[i] = array.elements[i % count]->values[i / count];
    put_numbers(array.name, legal_name(array.name, names_, array_names_), NC_DOUBLE, ids,
                count == 1 ? first.values : interleaved, first.dates, true);
  }

  Netcdf& nc_ = Netcdf::get();
  std::lock_guard<std::mutex> lock_{nc_.mutex};
  std::string path_;
  OpenNetcdf file_;
  int group_ = 0;
  std::set<std::string> names_;        // The names that the current group has used.
  std::set<std::string> array_names_;  // The names that the group's arrays ask for.
  std::map<int, std::size_t> sizes_;   // The size of each dimension.
};

// An upper bound on the file's size, with room for HDF5's own records.
std::uint64_t bytes_for(const Dataset& dataset) {
  constexpr std::uint64_t record = 8192;
  std::uint64_t attributes = 4 * record, bytes = 0;
  for (const auto& attribute : dataset.attributes()) attributes += 512 + text_of(attribute.second).size();
  for (const Dataset::Group& group : dataset.groups()) {
    bytes += attributes;
    for (const Dataset::Variable& variable : group.variables()) bytes += record + 9 * variable.values.size();
    for (const Dimension& dimension : group.dimensions()) {
      bytes += record + 8 * dimension.values.size();
      for (const std::string& label : dimension.labels) bytes += 64 + label.size();
    }
  }
  return bytes + attributes;
}

}  // namespace

void write_netcdf(const Dataset& dataset, WholeFile& file) {
  // The room on the disk is checked first, because HDF5 does not recover from a failed write: it cannot close the file,
  // and may crash at exit.
  file.check_room(bytes_for(dataset));
  NetcdfWriter(file).write(dataset);
  seal_netcdf(file);
}

}  // namespace shoal::io
