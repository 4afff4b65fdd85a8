#pragma once
/// \file
/// \ingroup models
/// The data as a model reads it: for each row its times, observations and inputs, checked and laid side by side.

#include <memory>
#include <optional>
#include <shoal/data/data.hpp>
#include <shoal/model/outline.hpp>
#include <span>
#include <string>
#include <vector>

namespace shoal {

class Archive;

/// How a table's rows are placed in time, and divided into units.
struct DataOptions {
  /// The name of the column of times. If it is empty the rows are at 1, 2, 3..., and a table with a column of times
  /// that contradicts this is refused. "none" puts the rows at 1, 2, 3... whatever the table holds.
  std::string time;
  std::optional<double> start;  ///< The time of the initial state; by default the model's, or else the first row's.
  /// Covariates at times of their own, which are interpolated. Its times are in the column named by `time`, or "time".
  Data inputs;
  /// The column that names each row's unit in a panel. It also splits `inputs`, if that has the column.
  std::string unit;
};

/// Where each number lies within a row.
struct RowLayout {
  static constexpr std::size_t index = 0;         ///< The row's number from 0, or -1 past the end of its unit.
  static constexpr std::size_t from = 1;          ///< The time that the move starts from.
  static constexpr std::size_t to = 2;            ///< The row's time.
  static constexpr std::size_t observations = 3;  ///< The place of the first observation.
  /// The numbers for each interpolated input, which locate the move among that input's times.
  static constexpr std::size_t span_width = 3;

  /// The layout of this model's rows.
  explicit RowLayout(const Outline& outline);

  std::size_t inputs;    ///< The place of the first input.
  std::size_t previous;  ///< The place of the previous row's observations, if the model reads them.
  std::size_t spans;     ///< The place of the numbers for interpolated inputs.
  std::size_t width;     ///< The length of a row.
};

/// \cond
namespace detail {
struct InputGrids;
class TimeReview;
}  // namespace detail
/// \endcond

/// Turns the tables of one series into rows, a few at a time.
class RowReader {
 public:
  /// Whether a table must have the observations' columns.
  enum class Observations {
    Required,  ///< The table must have them.
    Ignored    ///< Every observation is taken as missing.
  };

  /// Appends the rows of `data` to `rows`. \throws InputError, naming the cell; nothing is appended then.
  void read(const Data& data, std::vector<double>& rows, Observations observations = Observations::Required);
  /// The warnings about the rows read so far. Each warning is returned only once.
  std::vector<std::string> take_warnings();
  /// Saves or restores the reader's position.
  void serialize(Archive& archive);

 private:
  friend class Rows;
  RowReader(std::shared_ptr<const detail::InputGrids> grids, std::size_t unit)
      : grids_(std::move(grids)), unit_(unit) {}
  // As read(), for a table that has been through detail::as_declared().
  void read_declared(const Data& data, std::vector<double>& rows, Observations observations);

  std::shared_ptr<const detail::InputGrids> grids_;
  std::size_t unit_;
  std::vector<double> last_;                          // The last row read, if any.
  std::shared_ptr<const detail::TimeReview> review_;  // The checks of the times read so far.
  bool warned_ = false;
};

/// What the data is wanted for.
enum class DataUse {
  Fit,       ///< The likelihood of its observations is needed.
  Simulate,  ///< Only its times and inputs are read.
  Stream,    ///< The rows come later, through Rows::reader().
  Describe   ///< No row is read.
};

/// The rows of every unit of the data. Units may differ in length.
class Rows {
 public:
  /// Reads and checks `data`, and then the times and inputs of `future`. \throws InputError, naming the cell.
  Rows(const Outline& outline, const Data& data, const DataOptions& options, DataUse use, const Data& future);

  /// The numbers of a row.
  std::span<const double> row(std::size_t index, std::size_t unit = 0) const {
    return std::span(values).subspan((starts_[unit] + index) * layout.width, layout.width);
  }
  /// The time of each row of a unit.
  std::vector<double> times(std::size_t unit = 0) const;
  /// One observation at each row of a unit.
  std::vector<double> observed(std::size_t observation, std::size_t unit = 0) const;
  /// A static model's `values`, for traced code to loop over.
  const Table& table() const { return table_; }
  /// A reader that starts at the first row, for DataUse::Stream.
  RowReader reader() const { return {grids_, 0}; }
  /// Whether reading the input in a substep or in initial() must interpolate it. ModelTrace uses this.
  bool follows_time(std::size_t input) const;
  /// The value of an interpolated input at `elapsed` after the start of the move to `row`. ModelTrace uses this.
  Real interpolate(std::size_t input, const Vector& row, const Real& elapsed) const;
  /// As interpolate(), for the element at `position` of the `count` inputs from `first`. Its value means nothing unless
  /// that element follows_time(). It gives nothing at all if those that do are known at different times.
  std::optional<Real> interpolate(std::size_t first, std::size_t count, const Position& position, const Vector& row,
                                  const Real& elapsed) const;

  RowLayout layout;                  ///< Where each number lies within a row.
  std::size_t count = 0;             ///< The number of rows in the longest unit.
  std::vector<std::string> units;    ///< The units' labels in order of appearance, or one empty label.
  std::vector<std::size_t> lengths;  ///< The number of rows of each unit.
  std::vector<double> values;        ///< The rows of one unit after another.
  bool dates = false;                ///< Whether times are days since 1970-01-01.
  bool ragged = false;               ///< Whether the units differ in length.
  bool moves_first = false;          ///< Whether the initial state lies before some unit's first row.
  /// Whether a row may have no move before it: a unit's first although moves_first holds, or a stream's at a shared
  /// time.
  bool may_rest = false;
  std::vector<std::string> warnings;  ///< Warnings about what is allowed but looks like a mistake.

 private:
  // `searched` is the first input with the times to search, and `column` the place in its table of the values to read.
  Real interpolate_column(std::size_t searched, const Real& column, const Vector& row, const Real& elapsed) const;

  std::vector<std::size_t> starts_ = {0};  // The index of each unit's first row in `values`.
  std::shared_ptr<const detail::InputGrids> grids_;
  Table table_ = Table(std::vector<double>());
  // The most intervals of an interpolated input that one move crosses, or 0 if that is not known.
  std::size_t widest_span_ = 0;
};

/// A time as messages and tables show it: a number, or a date.
std::string format_time(double time, bool dates);

}  // namespace shoal
