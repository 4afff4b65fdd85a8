#include <fmt/core.h>

#include <filesystem>
#include <shoal/io/dataset_file.hpp>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "io/formats.hpp"
#include "support/recorded_options.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;

bool is_netcdf(const std::string& path) {
  const std::string extension = io::extension_of(path);
  if (extension != ".csv" && extension != ".nc") throw InputError("a result's name must end in .csv or .nc: " + path);
  if (extension == ".nc") io::require_netcdf();
  return extension == ".nc";
}

bool same_file(const std::string& path, const std::string& other) {
  std::error_code ignored;
  if (other.empty()) return false;
  if (fs::equivalent(path, other == "-" ? "/dev/stdin" : other, ignored)) return true;
  const auto full = [&](const std::string& name) { return fs::weakly_canonical(fs::absolute(name), ignored); };
  return full(path) == full(other);
}

}  // namespace

std::string io::extension_of(const std::string& path) { return detail::folded(fs::path(path).extension().string()); }

bool io::is_result_file(const std::string& path) {
  std::error_code ignored;
  return extension_of(path) == ".nc" || (fs::is_regular_file(path, ignored) && has_tidy_header(path));
}

std::string io::command_behind(const std::string& path) {
  const std::string no_group = "/";
  try {
    const Dataset result = is_netcdf(path) ? read_netcdf(path, no_group) : read_tidy_csv(path, no_group);
    const std::string* command = text_attribute(result, "command");
    return command != nullptr ? *command : "";
  } catch (const InputError&) {
    return "";
  }
}

void io::fail_damaged(const std::string& path, const std::string& how) {
  throw InputError(
      fmt::format("{} is damaged: {}. Use another copy, or run the command that wrote it again", path, how));
}

void io::check_destination(const std::string& path, const std::vector<std::string>& keep) {
  for (const std::string& other : keep) {
    if (!same_file(path, other)) continue;
    throw InputError(fmt::format("writing {} would overwrite {}, which this run also uses; choose another name", path,
                                 other == "-" ? "standard input" : other));
  }
  WholeFile::check_writable(path);
}

void check_output(const std::string& path, const std::vector<std::string>& keep) {
  is_netcdf(path);
  io::check_destination(path, keep);
}

void write_dataset(const Dataset& dataset, const std::string& path) {
  const auto write = is_netcdf(path) ? io::write_netcdf : io::write_tidy_csv;
  WholeFile::remove_leftovers(path);
  WholeFile file(path);
  write(dataset, file);
  file.commit();
}

Dataset read_dataset(const std::string& path, const std::string& only) {
  Dataset dataset = is_netcdf(path) ? io::read_netcdf(path, only) : io::read_tidy_csv(path, only);
  if (only.empty() && io::is_from_version_0_1(dataset)) io::check_unsealed_fit(dataset, path);
  if (!only.empty() && dataset.groups().empty()) throw InputError(fmt::format("{} has no group \"{}\"", path, only));
  return dataset;
}

}  // namespace shoal
