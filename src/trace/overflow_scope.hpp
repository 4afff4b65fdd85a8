#pragma once
// Lets an algorithm treat an overflow in a model's arithmetic as an outcome, where it would otherwise be an error.

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

namespace shoal {

// While an active one exists, code that is traced gives NaN in place of the errors that an overflow or an underflow can
// cause. Other failed checks, such as that of a negative sd, remain errors.
class OverflowScope {
 public:
  explicit OverflowScope(bool active = true) : was_active_(std::exchange(active_, active)) {}
  OverflowScope(const OverflowScope&) = delete;
  OverflowScope& operator=(const OverflowScope&) = delete;
  ~OverflowScope() { active_ = was_active_; }

  static bool is_active() { return active_; }

 private:
  static inline thread_local bool active_ = false;

  bool was_active_;
};

// As checked(), for a check of the number `shown`. In an OverflowScope, the result of a failed check is NaN if that
// number is 0, infinite or NaN.
inline Real checked_number(const Real& value, const Bool& valid, const std::string& message, const Real& shown,
                           SourceLine where) {
  if (!OverflowScope::is_active()) return checked(value, valid, message, shown, where);
  return checked(select(valid, value, NAN), valid || shown == 0 || !isfinite(shown), message, shown, where);
}

}  // namespace shoal
