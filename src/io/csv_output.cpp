#include <fmt/format.h>
#include <shoal/io/csv_output.hpp>

#include "io/formats.hpp"
#include "support/numbers.hpp"

namespace shoal {

void check_csv_output(const std::string& path, const std::vector<std::string>& keep) {
  io::check_destination(path, keep);
}

void write_csv(const Data& table, const std::string& path) {
  std::vector<std::string> lines(table.rows() + 1);
  for (const std::string& name : table.names()) {
    const char* separator = lines[0].empty() ? "" : ",";
    lines[0] += separator + io::text_cell(name);
    auto line = lines.begin();
    for (const std::string& cell : table.labels(name)) {
      *++line += separator + (cell.empty() ? "NA" : parse_number(cell) ? cell : io::text_cell(cell));
    }
  }
  WholeFile::remove_leftovers(path);
  WholeFile file(path);
  file.write(fmt::format("{}\n", fmt::join(lines, "\n")));
  file.commit();
}

}  // namespace shoal
