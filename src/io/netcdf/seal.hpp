#pragma once
// The seal is a line with the checksum of a whole .nc file, appended after the last byte that HDF5 reads. It is checked
// before HDF5 opens the file, since that library can crash or loop for ever on a damaged one.

#include <functional>
#include <string>

#include "support/whole_file.hpp"

namespace shoal::io {

// Appends the seal to a temporary file that netCDF has closed.
void seal_netcdf(WholeFile& file);

// Throws InputError if the file is damaged. Returns false if it has no seal, being from version 0.1 or saved by another
// program.
bool check_netcdf_seal(const std::string& path);

// Tries `read` on a file with no seal, in a child process with a time limit. Throws InputError if it fails there.
void try_reading_apart(const std::string& path, const std::function<void()>& read);

}  // namespace shoal::io
