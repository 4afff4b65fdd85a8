#pragma once

#include <netcdf.h>

#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "support/whole_file.hpp"

namespace shoal::io {

/// netCDF-C, loaded at its first use. Linking it and its dependencies would add tens of milliseconds to the
/// start of every program.
class Netcdf {
  void* library_ = load();
  static void* load();
  void* find(const char* name) const;

 public:
  static Netcdf& get();

  /// netCDF-C is not thread-safe, so every use must hold this lock.
  std::mutex mutex;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define SHOAL_NETCDF_CALL(name) decltype(&nc_##name) name = reinterpret_cast<decltype(&nc_##name)>(find("nc_" #name))
  SHOAL_NETCDF_CALL(close);
  SHOAL_NETCDF_CALL(create);
  SHOAL_NETCDF_CALL(def_dim);
  SHOAL_NETCDF_CALL(def_grp);
  SHOAL_NETCDF_CALL(def_var);
  SHOAL_NETCDF_CALL(def_var_chunking);
  SHOAL_NETCDF_CALL(def_var_fill);
  SHOAL_NETCDF_CALL(def_var_fletcher32);
  SHOAL_NETCDF_CALL(free_string);
  SHOAL_NETCDF_CALL(get_att);
  SHOAL_NETCDF_CALL(get_att_double);
  SHOAL_NETCDF_CALL(get_var_double);
  SHOAL_NETCDF_CALL(get_var_string);
  SHOAL_NETCDF_CALL(inq_att);
  SHOAL_NETCDF_CALL(inq_attname);
  SHOAL_NETCDF_CALL(inq_dim);
  SHOAL_NETCDF_CALL(inq_grpname);
  SHOAL_NETCDF_CALL(inq_grps);
  SHOAL_NETCDF_CALL(inq_natts);
  SHOAL_NETCDF_CALL(inq_nvars);
  SHOAL_NETCDF_CALL(inq_var);
  SHOAL_NETCDF_CALL(inq_varid);
  SHOAL_NETCDF_CALL(open);
  SHOAL_NETCDF_CALL(put_att);
  SHOAL_NETCDF_CALL(put_var_double);
  SHOAL_NETCDF_CALL(put_var_string);
  SHOAL_NETCDF_CALL(strerror);
#undef SHOAL_NETCDF_CALL
};

/// Closes a file on destruction, unless release() has been called.
class OpenNetcdf {
 public:
  OpenNetcdf() = default;
  OpenNetcdf(const OpenNetcdf&) = delete;
  ~OpenNetcdf() {
    if (id >= 0) Netcdf::get().close(id);
  }
  int release() { return std::exchange(id, -1); }

  int id = -1;
};

// Appends a checksum, called the seal, to a temporary file that netCDF has closed.
void seal_netcdf(WholeFile& file);

// Checks a file against the checksum at its end, and throws an InputError if they differ. Returns false if it has no
// checksum, being from version 0.1 or saved by another program.
bool check_netcdf_seal(const std::string& path);

// Tries `read` on a file with no checksum, in a child process with a time limit. Throws an InputError if it fails
// there.
void try_reading_apart(const std::string& path, const std::function<void()>& read);

}  // namespace shoal::io
