#pragma once
/// \file
/// Results as files: tidy CSV and NetCDF-4.

#include <shoal/support/dataset.hpp>
#include <string>
#include <vector>

namespace shoal {

/// Throws InputError if write_dataset() could not write `path`, or if `path` would overwrite a file in `keep`, such as
/// the run's inputs and its other outputs. Call it before the run. Empty names in `keep` are ignored. \ingroup files
void check_output(const std::string& path, const std::vector<std::string>& keep = {});

/// Writes `.csv` or `.nc`, according to the path's extension. The file appears whole or not at all, and records shoal's
/// version and a checksum.
///
/// A CSV file has a row for each value, under `group,variable,DIMENSION...,value,text`. A NetCDF file has a group for
/// each group, with elements such as `mean[0]` and `mean[1]` joined into an array, as ArviZ expects.
/// \ingroup files
void write_dataset(const Dataset& dataset, const std::string& path);

/// Reads the attributes and groups of a file that write_dataset() wrote; only the group `only`, if that is not empty.
/// Every number comes back as it was. A file that is damaged, or lacks that group, is an InputError.
/// \ingroup files
Dataset read_dataset(const std::string& path, const std::string& only = "");

}  // namespace shoal
