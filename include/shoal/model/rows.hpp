#pragma once
/// \file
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

/// How a table's rows lie in time.
struct DataOptions {
  /// The column of times. Without one the rows are at 1, 2, 3..., and a table whose own times contradict that is
  /// refused. "none" puts them there whatever the table holds.
  std::string time;
  std::optional<double> start;  ///< The time of the initial state; by default the model's, or else the first row's.
  /// Covariates at times of their own, interpolated linearly. Its times are in the column named by `time`, or "time".
  Data inputs;
  std::string unit;  ///< The column that splits a panel, and `inputs` if that has it, into series of their own.
};

/// Where each number lies within a row.
struct RowLayout {
  static constexpr std::size_t index = 0;         ///< The row's number from 0, or -1 past the end of its unit.
  static constexpr std::size_t from = 1;          ///< The time that the move starts from.
  static constexpr std::size_t to = 2;            ///< The row's time.
  static constexpr std::size_t observations = 3;  ///< The first observation.
  static constexpr std::size_t span_width = 3;    ///< How many numbers place a move among an input's times.

  /// For a model.
  explicit RowLayout(const Outline& outline);

  std::size_t inputs;    ///< The first input.
  std::size_t previous;  ///< The first of the last row's observations, if the model reads them.
  std::size_t spans;     ///< Where the numbers for interpolated inputs start.
  std::size_t width;     ///< The numbers in a row.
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
    Required,  ///< It must.
    Ignored    ///< They are all taken as missing.
  };

  /// Appends the rows of `data` to `rows`. \throws InputError, naming the cell, and then it has read nothing.
  void read(const Data& data, std::vector<double>& rows, Observations observations = Observations::Required);
  /// What the rows so far give reason to warn of. Each warning is given once.
  std::vector<std::string> take_warnings();
  /// Saves or restores how far it has come.
  void serialize(Archive& archive);

 private:
  friend class Rows;
  RowReader(std::shared_ptr<const detail::InputGrids> grids, std::size_t unit)
      : grids_(std::move(grids)), unit_(unit) {}

  std::shared_ptr<const detail::InputGrids> grids_;
  std::size_t unit_;
  std::vector<double> last_;                          // the last row read, if any
  std::shared_ptr<const detail::TimeReview> review_;  // of the times read, if any
  bool warned_ = false;
};

/// What the data is wanted for.
enum class DataUse {
  Fit,       ///< Its observations are weighed.
  Simulate,  ///< Only its times and inputs are read.
  Stream,    ///< The rows come later, through Rows::reader().
  Describe   ///< No row is read.
};

/// The rows of every unit. They may differ in length.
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
  /// Whether a plain read of an input in a substep, or at the start, must interpolate it. For ModelTrace.
  bool follows_time(std::size_t input) const;
  /// The value of an interpolated input, `elapsed` into the move to `row`. For ModelTrace.
  Real interpolate(std::size_t input, const Vector& row, const Real& elapsed) const;

  RowLayout layout;                   ///< Of each row.
  std::size_t count = 0;              ///< Rows in the longest unit.
  std::vector<std::string> units;     ///< Their labels, in order of appearance; one empty label if there is no panel.
  std::vector<std::size_t> lengths;   ///< The rows of each unit.
  std::vector<double> values;         ///< The rows of one unit after another.
  bool dates = false;                 ///< Whether times are days since 1970-01-01.
  bool ragged = false;                ///< Whether the units differ in length.
  bool moves_first = false;           ///< Whether the initial state lies before some unit's first row.
  bool may_rest = false;              ///< Whether, even so, it may lie at another's, which then has no move.
  std::vector<std::string> warnings;  ///< What is allowed but looks like a mistake.

 private:
  std::vector<std::size_t> starts_ = {0};  // by unit, its first row among the values
  std::shared_ptr<const detail::InputGrids> grids_;
  Table table_ = Table(std::vector<double>());
  std::size_t widest_span_ = 0;  // the most intervals of an interpolated input that one move crosses; 0 if not known
};

/// A time as messages and tables show it: a number, or a date.
std::string format_time(double time, bool dates);

}  // namespace shoal
