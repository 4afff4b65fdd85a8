#pragma once
// Which values on the tape are angles: those that the code keeps within one turn, by drawing them from a periodic law,
// by atan2(), or by taking whole turns off them.

#include <optional>
#include <shoal/trace/real.hpp>
#include <vector>

#include "trace/tape.hpp"

namespace shoal {

// The range that an angle is kept within: 2 pi around 0, say, or 360 around 180.
struct AngleRange {
  double period, centre;
};

// `x`, marked on the tape as an angle from `lower` to `upper`.
Real as_angle(const Real& x, const Real& lower, const Real& upper);

// Reads the current tape as it grows.
class AngleFinder {
 public:
  // Takes a variable for an angle. If it is the state numbered `state`, whatever is added to it leaves that state one.
  void assume(const Real& variable, const AngleRange& range, std::optional<std::size_t> state);
  // Nothing, unless the value is an angle. `state` is the number of the state that holds it, if one does.
  std::optional<AngleRange> range_of(const Real& value, std::optional<std::size_t> state);

 private:
  struct Fact {
    std::optional<double> constant;
    std::optional<AngleRange> angle;
    std::optional<AngleRange> whole_turns;  // a rounded number times the period; taking it off leaves that range
    std::optional<std::size_t> state;
    bool confined = true;         // false once something unknown is added to a state's angle
    double shift = 0;             // the constant that was last added
    std::optional<double> bound;  // for a condition, the constant that it compares with
  };

  Fact& fact_of(const Real& value);
  Fact follow(const Instruction& instruction, const Tape& tape) const;
  static Fact wrapped(const Fact& chosen, const Fact& condition);
  static Fact scaled(Fact fact, double factor);
  static Fact summed(const Fact& a, const Fact& b, double sign);

  std::vector<Fact> facts_;  // by slot
  std::size_t done_ = 0;
  std::vector<Fact> conditions_;  // of the open branches and loops
};

}  // namespace shoal
