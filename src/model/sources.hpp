#pragma once
// Finds the earlier values that a traced value was computed from.

#include <set>

#include "trace/recorder.hpp"

namespace shoal {

// Records isnan(value) with a label, so that the model's own missing() can be told from a distribution's check for NaN.
Bool ask_missing(const Real& value);
bool asks_missing(const Instruction& at);

// Follows data flow backward along the tape, through assignments and through the conditions of branches and loops.
class Sources {
 public:
  // Finds the sources of the present `values`, going back as far as instruction `since`.
  Sources(const Vector& values, std::size_t since);

  // Whether the values depend on `source`, without depending on ask_missing() of it.
  bool rely_on(Slot source) const { return marks_[source] == Read; }
  // Whether the values depend on `source` in any way.
  bool involve(Slot source) const { return marks_[source] != 0; }
  bool reads_table() const { return reads_table_; }
  bool has_density() const { return has_density_; }  // Whether they depend on a log_density().

 private:
  enum Mark : unsigned char { Read = 1, Asked = 2 };

  unsigned visit(const Instruction& instruction, bool certain);
  unsigned visit_region(std::size_t begin);
  std::size_t begin_of(std::size_t end) const;
  void mark(Slot slot, unsigned marks);

  const Tape& tape_;
  std::vector<unsigned char> marks_;  // The Mark bits of each tape variable.
  std::size_t changes_ = 0;
  bool reads_table_ = false, has_density_ = false;
};

// The columns that a stage's outputs depend on, after constant folding. Columns that only checks read are left out.
std::set<std::size_t> columns_behind_outputs(const Tape& tape);

// Whether a random number was drawn at or after instruction `since`.
bool draws_since(std::size_t since);

}  // namespace shoal
