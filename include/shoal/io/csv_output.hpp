#pragma once
/// \file
/// Writing a table as plain CSV.

#include <shoal/data/data.hpp>
#include <string>
#include <vector>

namespace shoal {

/// As check_output(), for write_csv(), which takes a path with any extension.
/// \ingroup files
void check_csv_output(const std::string& path, const std::vector<std::string>& keep = {});

/// Writes a header and the rows, which read_csv() reads back to the last digit. The file appears whole or not at all.
/// \ingroup files
void write_csv(const Data& table, const std::string& path);

}  // namespace shoal
