#pragma once
// A checksum of a whole .nc file, in a line after the end that HDF5 reads to. It is checked before HDF5 sees a byte,
// since that library can crash, or loop for ever, on a damaged file.

#include <functional>
#include <string>

#include "support/whole_file.hpp"

namespace shoal::io {

// Appends the line to a draft that netCDF has closed.
void seal_netcdf(WholeFile& file);

// An InputError if the file is damaged. False if it has no such line, being from version 0.1 or saved by another
// program.
bool check_netcdf_seal(const std::string& path);

// For such a file: runs `read` in a child process with a limit on its time. An InputError unless it succeeds there.
void try_reading_apart(const std::string& path, const std::function<void()>& read);

}  // namespace shoal::io
