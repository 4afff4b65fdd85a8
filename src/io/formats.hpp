#pragma once
// The formats behind dataset_file.hpp.

#include <shoal/support/dataset.hpp>
#include <string>
#include <vector>

#include "support/whole_file.hpp"

namespace shoal::io {

/// `text` as a cell: quoted where CSV needs it, and escaped so that a spreadsheet does not run it.
std::string text_cell(std::string_view text);
void write_tidy_csv(const Dataset& dataset, WholeFile& file);
Dataset read_tidy_csv(const std::string& path, const std::string& only);

/// Throws an InputError that says what to install, unless the netCDF library can be loaded.
void require_netcdf();
void write_netcdf(const Dataset& dataset, WholeFile& file);
Dataset read_netcdf(const std::string& path, const std::string& only);

/// Whether a file is meant as a result, by its name and its header, and not as a plain table.
bool is_result_file(const std::string& path);
bool has_tidy_header(const std::string& path);
/// The command that wrote the result at `path`; empty if there is no such result.
std::string command_behind(const std::string& path);

[[noreturn]] void fail_damaged(const std::string& path, const std::string& how);
bool is_from_version_0_1(const Dataset& result);
void check_unsealed_fit(const Dataset& fit, const std::string& path);

/// A path's extension in lower case, such as ".csv".
std::string extension_of(const std::string& path);
/// Throws an InputError if `path` cannot be written, or is the same file as one of `keep`.
void check_destination(const std::string& path, const std::vector<std::string>& keep);

}  // namespace shoal::io
