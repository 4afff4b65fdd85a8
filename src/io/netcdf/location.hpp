#pragma once

#include <string>

namespace shoal::io {

// The shared object from which netCDF-C is loaded at its first use, if that is not the system's own library. It may be
// one that merely depends on netCDF-C, such as the extension module of Python's netCDF4.
inline std::string other_netcdf_library;

}  // namespace shoal::io
