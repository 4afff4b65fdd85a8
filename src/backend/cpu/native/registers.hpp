#pragma once
// Register allocation for a chain. When no register is free, the value whose next use is furthest ahead is spilled
// (Belady 1966).

#include "backend/cpu/native/formula.hpp"

namespace shoal::cpu {

// Where a term is when no register holds it: a slot of the machine's memory, or a place on the stack.
struct Home {
  std::uint32_t place = none;
  bool on_stack = false;

  bool operator==(const Home&) const = default;
};

class Registers {
 public:
  // Writes the instructions that move a register to or from a home.
  using Move = std::function<void(int reg, Home home, bool to_register)>;

  Registers(const Formulas& chain, int count, Move move);

  // The most values, scalars aside, that are live at one time.
  static std::size_t pressure(const Formulas& chain);

  // The register of an operand, which is loaded if need be. It stays there until release().
  int read(Term term);
  // Ends the reads of one instruction, freeing the registers of terms that have no more.
  void release();
  bool is_free(int reg) const { return holders_[reg] == none; }
  // A register for a new term: `wanted`, which must be free, or else any.
  int write(Term term, int wanted = -1);

  bool is_at(Term term, std::uint32_t address) const { return homes_[term] == Home{address}; }
  // Call this before storing a value in a slot. It first saves any other value that is still to be read from that slot.
  void claim_slot(Term term, std::uint32_t address);

  std::uint32_t stack_places = 0;

 private:
  int vacant();
  std::size_t next_read(Term term) const { return reads_[term].empty() ? SIZE_MAX : reads_[term].back(); }

  Move move_;
  std::vector<Term> holders_;                    // by register
  std::vector<Term> held_;                       // for the current instruction
  std::vector<Home> homes_;                      // by term
  std::vector<std::vector<std::size_t>> reads_;  // by term, those to come, latest first
};

}  // namespace shoal::cpu
