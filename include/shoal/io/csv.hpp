#pragma once
/// \file
/// Reading a table from a CSV file, as people and their programs save one.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <shoal/data/data.hpp>
#include <shoal/support/progress.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

/// What separates a number's whole part from its fraction.
/// \ingroup files
enum class DecimalMark {
  Auto,   ///< Whichever the file's numbers show. A cell such as 1.200 that remains ambiguous is an InputError.
  Point,  ///< 1,234.5
  Comma   ///< 1.234,5
};

/// The mark that `--decimal` names: "auto", "point" or "comma".
/// \ingroup files
DecimalMark parse_decimal_mark(std::string_view name);

/// How to read a CSV file. The separator and the header's line are always found from the file.
/// \ingroup files
struct CsvOptions {
  DecimalMark decimal = DecimalMark::Auto;  ///< As `--decimal`.
  /// Called for each part of the file that was left out and might have been data. Without it, see Data::warnings().
  std::function<void(const std::string&)> warn;
  std::string encoding;      ///< As `--encoding`: a name that iconv knows, such as "windows-1252". Empty means UTF-8.
  StopCallback should_stop;  ///< Asked while a CsvStream waits for input. If it returns true, Interrupted is thrown.
};

inline constexpr std::uint64_t max_csv_bytes = 1 << 30;      ///< The largest file that read_csv() takes.
inline constexpr std::uint64_t max_csv_cells = 100'000'000;  ///< The most rows times columns that it takes.
inline constexpr std::uint64_t max_csv_row_bytes = 1 << 20;  ///< The longest row, in a file or a stream.

/// Reads a whole file, or standard input if `path` is "-".
///
/// A malformed table throws InputError at once. A cell that is not a number throws only when its column is asked for,
/// so columns that a model does not use may hold anything.
/// \ingroup files
Data read_csv(const std::string& path, const CsvOptions& options = {});

/// As read_csv(), from text in memory. Messages call it `source`.
/// \ingroup files
Data parse_csv(std::string_view text, const std::string& source = "the text", const CsvOptions& options = {});

/// Reads rows one at a time as they arrive, in bounded memory and with no limit on their number.
///
///     CsvStream rows("-");
///     while (const std::optional<Data> row = rows.next()) use(row->column("flow")[0]);
/// \ingroup files
class CsvStream {
 public:
  /// Opens a file or a pipe, or standard input if `path` is "-", and waits for the header and the first row.
  explicit CsvStream(const std::string& path, const CsvOptions& options = {});
  /// Takes over another stream.
  CsvStream(CsvStream&&) noexcept;
  ~CsvStream();

  /// The columns' names, in order.
  std::vector<std::string> names() const;
  /// As Data::warnings(), for the part of the file that has been read so far.
  const std::vector<std::string>& warnings() const;
  /// Waits for the next row and returns it as a table of one row; nothing at the end. It never waits for a later row.
  std::optional<Data> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal
