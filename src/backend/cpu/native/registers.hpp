#pragma once
// Register allocation for a chain. When no register is free, the value whose next use is furthest ahead is spilled
// (Belady 1966).

#include "backend/cpu/native/formula.hpp"

namespace shoal::cpu {

// Where a value is kept when no register holds it: an offset in Tile::memory, or on the stack.
struct Home {
  std::uint32_t place = none;
  bool on_stack = false;

  bool operator==(const Home&) const = default;
};

class Registers {
 public:
  // Writes the instructions that load a register from memory, or store it there.
  using Move = std::function<void(int reg, Home home, bool to_register)>;

  Registers(const Formulas& chain, int count, Move move);

  // The most values, scalars aside, that are live at one time.
  static std::size_t pressure(const Formulas& chain);

  // The register of an operand, which is loaded if need be. It stays there until release().
  int read(Term term);
  // Call this after an instruction's read() calls. It frees the registers of the values that are never read again.
  void release();
  bool is_free(int reg) const { return holders_[reg] == none; }
  // Gives a new value a register: `wanted`, which must be free, or any register if `wanted` is -1.
  int write(Term term, int wanted = -1);

  bool is_at(Term term, std::uint32_t address) const { return homes_[term] == Home{address}; }
  // Call this before storing a value at `address`. It first saves any other value that is still to be read from there.
  void claim_slot(Term term, std::uint32_t address);

  std::uint32_t stack_places = 0;

 private:
  int vacant();
  std::size_t next_read(Term term) const { return reads_[term].empty() ? SIZE_MAX : reads_[term].back(); }

  Move move_;
  std::vector<Term> holders_;                    // the value in each register
  std::vector<Term> held_;                       // the values that the current instruction reads
  std::vector<Home> homes_;                      // where each value is kept in memory
  std::vector<std::vector<std::size_t>> reads_;  // each value's remaining reads, latest first
};

}  // namespace shoal::cpu
