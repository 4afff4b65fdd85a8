#pragma once
// Lets an algorithm treat the failure of an adaptive solver as an outcome, where it would otherwise be an error.

#include <optional>
#include <shoal/trace/real.hpp>
#include <utility>

namespace shoal {

// While one exists, a solver that gives up sets failed() and returns the state that it had reached. Later checks are
// waived for a particle that has failed, since they see values that mean nothing.
class SolverFailureScope {
 public:
  SolverFailureScope() : outer_(std::exchange(innermost_, this)) {}
  SolverFailureScope(const SolverFailureScope&) = delete;
  SolverFailureScope& operator=(const SolverFailureScope&) = delete;
  ~SolverFailureScope() { innermost_ = outer_; }

  Bool failed() const { return failed_; }
  bool has_solver() const { return has_solver_; }  // Whether any solver has been traced in this scope.

  // A solver calls this as it starts. It gives whether an earlier solve has failed, or nothing outside any scope.
  static std::optional<Bool> begin_solve() {
    if (innermost_ == nullptr) return std::nullopt;
    innermost_->has_solver_ = true;
    return innermost_->failed_;
  }
  // A solver calls this as it ends. It returns false outside any scope, where the solver must make its own checks.
  static bool note(const Bool& failed) {
    if (innermost_ != nullptr) innermost_->failed_ = innermost_->failed_ || failed;
    return innermost_ != nullptr;
  }
  // Weakens a check's condition, so that it also holds for a particle whose solver has failed in the current scope.
  static Bool excused(const Bool& valid) { return innermost_ != nullptr ? valid || innermost_->failed_ : valid; }

 private:
  static inline thread_local SolverFailureScope* innermost_ = nullptr;

  SolverFailureScope* outer_;
  Bool failed_ = false;
  bool has_solver_ = false;
};

}  // namespace shoal
