#pragma once
/// \file
/// \ingroup language
/// Branches, loops and run-time checks in traced code.
///
/// A body is recorded, not run, so what it changes must be Reals: a plain C++ variable would change only while tracing.

#include <functional>
#include <shoal/support/source_line.hpp>
#include <shoal/trace/real.hpp>
#include <string>

namespace shoal {

/// The most passes that a `repeat_while` or `repeat_until` makes for one particle in one step; one more is an error.
inline constexpr double max_open_passes = 1 << 20;

/// The largest count of a `repeat`.
inline constexpr double max_repeats = 1 << 24;

/// Runs `body` for the particles where `condition` holds.
void branch(const Bool& condition, const std::function<void()>& body);

/// Runs `body` for the particles where `condition` holds, and `otherwise` for the rest.
void branch(const Bool& condition, const std::function<void()>& body, const std::function<void()>& otherwise);

/// Runs `body` `count` times. The count must be a whole number, and may differ between particles.
void repeat(const Real& count, const std::function<void()>& body, SourceLine where = {});

/// Runs `body(i)` for i from 0 to `count` - 1.
void repeat(const Real& count, const std::function<void(const Real&)>& body, SourceLine where = {});

/// Runs `body` for as long as `condition()` holds, testing first.
void repeat_while(const std::function<Bool()>& condition, const std::function<void()>& body, SourceLine where = {});

/// Runs `attempt` until it returns true, so at least once.
void repeat_until(const std::function<Bool()>& attempt, SourceLine where = {});

/// Ends the run with `message`, the step and the particle if `condition` fails.
void require(const Bool& condition, const std::string& message, SourceLine where = {});

/// Returns `value`, and makes it an error to use the result unless `valid` holds. A result that only goes into the arm
/// that `select` does not choose is not used. The error reads "MESSAGE, but it is SHOWN", with the step, the particle
/// and the line.
Real checked(const Real& value, const Bool& valid, const std::string& message, const Real& shown,
             SourceLine where = {});

}  // namespace shoal
