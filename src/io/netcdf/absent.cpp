// Takes the place of this folder's other files when SHOAL_WITH_NETCDF is off.

#include <shoal/support/error.hpp>

#include "io/formats.hpp"

namespace shoal::io {
void require_netcdf() {
  throw InputError("this shoal was built without netCDF; use a .csv file, or build with -DSHOAL_WITH_NETCDF=ON");
}

void write_netcdf(const Dataset&, WholeFile&) { require_netcdf(); }
Dataset read_netcdf(const std::string&, const std::string&) { return require_netcdf(), Dataset(); }

}  // namespace shoal::io
