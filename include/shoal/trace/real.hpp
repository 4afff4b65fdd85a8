#pragma once
/// \file
/// \ingroup language
/// Real and Bool, the numbers and conditions of traced code.

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace shoal {

/// A number that each particle has. It computes nothing: inside a trace, each use is recorded for a backend to run.
///
/// It behaves as an ordinary variable. A copy takes the present value, and later changes to the original do not affect
/// it. One that is declared outside a `repeat` or `branch` and assigned inside keeps its new value afterwards. Outside
/// any trace it is a constant, and arithmetic on it is done at once.
class Real {
 public:
  /// A constant.
  Real(double value = 0);
  /// Copies the value that `other` has at present.
  Real(const Real& other);
  /// Stores the value of `other`.
  Real& operator=(const Real& other);
  ~Real();

  Real& operator+=(const Real& other);  ///< Adds `other`.
  Real& operator-=(const Real& other);  ///< Subtracts `other`.
  Real& operator*=(const Real& other);  ///< Multiplies by `other`.
  Real& operator/=(const Real& other);  ///< Divides by `other`.

  /// The value of a Real made outside any trace. \throws ModelError for one that was traced.
  double constant() const;

  /// Converting to a C++ number fails to compile, with a message that says what to write instead.
  template <class T>
  requires std::is_arithmetic_v<T>
  explicit operator T() const {
    static_assert(sizeof(T) == 0,
                  "a Real has a value only on the device, so C++ cannot test or convert it: "
                  "use select(), branch(), repeat() or repeat_while()");
    return {};
  }

 private:
  friend class Recorder;
  Real(std::uint32_t trace, std::uint32_t slot) : trace_(trace), slot_(slot) {}

  std::uint32_t trace_ = 0;  // The Recorder's id, or 0 for a constant made outside any trace.
  std::uint32_t slot_ = 0;
  double constant_ = 0;
};

/// A condition that may differ between particles, such as the result of comparing Reals. It converts to 0 or 1.
class Bool {
 public:
  /// A constant. Only the type `bool` converts, so that a number is never taken for a condition.
  template <std::same_as<bool> T>
  Bool(T value) : value_(value ? 1.0 : 0.0) {}

  /// 1 where the condition holds, else 0.
  operator Real() const { return value_; }

  /// Testing it in C++ fails to compile, with a message that says what to write instead.
  template <std::same_as<bool> T>
  explicit operator T() const {
    static_assert(sizeof(T) == 0,
                  "a C++ if, while or ?: cannot test a condition on Reals, which differs between particles: "
                  "use select(), branch() or repeat_while()");
    return {};
  }

 private:
  friend class Recorder;
  explicit Bool(const Real& zero_or_one) : value_(zero_or_one) {}

  Real value_;
};

Real operator+(const Real& x);                 ///< `x` itself.
Real operator-(const Real& x);                 ///< Negation.
Real operator+(const Real& a, const Real& b);  ///< Sum.
Real operator-(const Real& a, const Real& b);  ///< Difference.
Real operator*(const Real& a, const Real& b);  ///< Product.
Real operator/(const Real& a, const Real& b);  ///< Quotient; never an integer division.
Real operator%(const Real& a, const Real& b);  ///< Remainder with the sign of `a`, as `fmod`.

Bool operator<(const Real& a, const Real& b);   ///< False if either is NaN.
Bool operator<=(const Real& a, const Real& b);  ///< False if either is NaN.
Bool operator>(const Real& a, const Real& b);   ///< False if either is NaN.
Bool operator>=(const Real& a, const Real& b);  ///< False if either is NaN.
Bool operator==(const Real& a, const Real& b);  ///< False if either is NaN.
Bool operator!=(const Real& a, const Real& b);  ///< True if either is NaN.

Bool operator!(const Bool& a);                  ///< Negation.
Bool operator&&(const Bool& a, const Bool& b);  ///< Both. Where `a` is false, `b` raises no error.
Bool operator||(const Bool& a, const Bool& b);  ///< Either. Where `a` is true, `b` raises no error.

/// `chosen` where `condition` holds, else `other`. Both are computed, but the arm not chosen raises no error.
Real select(const Bool& condition, const Real& chosen, const Real& other);

}  // namespace shoal
