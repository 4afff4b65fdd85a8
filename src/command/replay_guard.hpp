#pragma once
// Rows without times are numbered as they come, so a resumed stream that is sent rows again would count them twice.
// A ReplayGuard remembers the first and the latest rows, and tells when a stream repeats them by more than chance.

#include <shoal/data/data.hpp>
#include <shoal/model/outline.hpp>
#include <shoal/support/archive.hpp>

namespace shoal::command {

class ReplayGuard {
 public:
  // Takes the next row. If the rows since the stream was resumed repeat earlier ones, it returns the number of the
  // first row that they repeat, counting from 1.
  std::optional<std::size_t> add(const Data& row, const Outline& outline, std::size_t rows_before);
  // Whether the rows since it was resumed may yet turn out to be repeats.
  bool in_doubt() const { return !matches_.empty(); }

  void serialize(Archive& archive);

 private:
  struct Seen {
    std::size_t number = 0;
    std::uint64_t cells = 0, labels = 0;  // Digests of all of its cells, and of those that the model does not read.

    void serialize(Archive& archive) { archive(number, cells, labels); }
  };

  bool labels_differ() const;
  double chance_of_equal_rows() const;

  std::vector<Seen> seen_, earlier_;  // The rows so far, and those before the stream was resumed.
  std::size_t added_ = 0;             // The number of rows since it was resumed.
  std::vector<std::size_t> matches_;  // The places in `earlier_` from which all of those rows repeat it.
  double chance_ = 1;                 // The probability that they would do so by accident at any one place.
};

}  // namespace shoal::command
