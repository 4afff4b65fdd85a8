#include "io/netcdf/library.hpp"

#include <dlfcn.h>

#include <shoal/support/error.hpp>

#include "io/formats.hpp"
#include "io/netcdf/location.hpp"

namespace shoal::io {
namespace {

void* loaded(void* address) {
  if (address != nullptr) return address;
  throw InputError(std::string(".nc files need the netCDF library (libnetcdf-dev brings it): ") + ::dlerror());
}

}  // namespace

void* Netcdf::load() {
  const char* name = other_netcdf_library.empty() ? SHOAL_NETCDF_LIBRARY : other_netcdf_library.c_str();
  return loaded(::dlopen(name, RTLD_LAZY | RTLD_LOCAL));
}

void* Netcdf::find(const char* name) const { return loaded(::dlsym(library_, name)); }

Netcdf& Netcdf::get() {
  static Netcdf library;
  return library;
}

void require_netcdf() { Netcdf::get(); }

}  // namespace shoal::io
