#pragma once
// Rows that sit in a table but are not its data. Read as data, they would change a result with no bad cell in any
// column that the model uses.

#include "data/data_table.hpp"
#include "io/csv_rows.hpp"

namespace shoal::io {

/// Whether the first row holds no number or date, and holds text above a column of them.
bool starts_with_units(const detail::DataTable& table);

/// Whether the last row is a row of totals or a note.
bool ends_with_footer(const detail::DataTable& table);

/// Whether some column tells the rows apart, as times do, so that a row of empty cells cannot be one of them.
bool has_key_column(const detail::DataTable& table);

/// Whether a quoted cell holds what looks like a whole row, as it does between two stray quotes.
bool swallows_a_row(const CsvRow& row, char separator);

}  // namespace shoal::io
