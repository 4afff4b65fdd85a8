#pragma once
// Finds which traced values are angles, so that they can be summarised on the circle. A value is an angle if the code
// keeps it within one turn: by drawing it from a periodic distribution, by atan2(), or by subtracting whole turns.

#include <optional>
#include <shoal/trace/real.hpp>
#include <vector>

#include "trace/tape.hpp"

namespace shoal {

// The range that an angle is kept within: 2 pi around 0, say, or 360 around 180.
struct AngleRange {
  double period, centre;
};

// Returns `x`, and records on the tape that it is an angle from `lower` to `upper`.
Real as_angle(const Real& x, const Real& lower, const Real& upper);

// Reads the current tape as it grows, and keeps track of which variables hold angles.
class AngleFinder {
 public:
  // Declares that `variable` is an angle. If it holds the model's state number `state`, that state remains an angle
  // whatever is added to it.
  void assume(const Real& variable, const AngleRange& range, std::optional<std::size_t> state);
  // The range of `value` if it is an angle. `state` is the number of the model's state that holds it, if one does.
  std::optional<AngleRange> range_of(const Real& value, std::optional<std::size_t> state);

 private:
  // What is known of one tape variable's value.
  struct Fact {
    std::optional<double> constant;
    std::optional<AngleRange> angle;
    std::optional<AngleRange> whole_turns;  // For round(x) times a period: the range that subtracting it leaves.
    std::optional<std::size_t> state;       // The state whose angle this value was made from.
    bool confined = true;                   // False once an unknown amount has been added to the angle.
    double shift = 0;                       // The constant that was last added.
    std::optional<double> bound;            // For a comparison, the constant that it compares with.
  };

  Fact& fact_of(const Real& value);
  Fact follow(const Instruction& instruction, const Tape& tape) const;
  static Fact wrapped(const Fact& chosen, const Fact& condition);
  static Fact scaled(Fact fact, double factor);
  static Fact summed(const Fact& a, const Fact& b, double sign);

  std::vector<Fact> facts_;       // One for each tape variable.
  std::size_t done_ = 0;          // The number of instructions already followed.
  std::vector<Fact> conditions_;  // The conditions of the open branches and loops.
};

}  // namespace shoal
