#pragma once
// Which earlier Reals a traced value was computed from.

#include <set>

#include "trace/recorder.hpp"

namespace shoal {

// isnan(value), recorded so that Sources can tell a model's question from a distribution's check.
Bool ask_missing(const Real& value);
bool asks_missing(const Instruction& at);

// A backward slice of the tape, through assignments and through the conditions of branches and loops.
class Sources {
 public:
  // Of `values` as they are now, back to instruction `since`.
  Sources(const Vector& values, std::size_t since);

  // Whether the values depend on `source`, and not on ask_missing() of it.
  bool rely_on(Slot source) const { return marks_[source] == Read; }
  // Whether they depend on it in any way.
  bool involve(Slot source) const { return marks_[source] != 0; }
  bool reads_table() const { return reads_table_; }
  bool has_density() const { return has_density_; }  // from log_density()

 private:
  enum Mark : unsigned char { Read = 1, Asked = 2 };

  unsigned visit(const Instruction& instruction, bool certain);
  unsigned visit_region(std::size_t begin);
  std::size_t begin_of(std::size_t end) const;
  void mark(Slot slot, unsigned marks);

  const Tape& tape_;
  std::vector<unsigned char> marks_;  // by slot
  std::size_t changes_ = 0;
  bool reads_table_ = false, has_density_ = false;
};

// The columns that a stage's outputs are computed from, once constants have chosen their arms. Checks do not count.
std::set<std::size_t> columns_behind_outputs(const Tape& tape);

// Whether a random number was drawn at or after instruction `since`.
bool draws_since(std::size_t since);

}  // namespace shoal
