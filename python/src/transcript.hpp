#pragma once
// The library traces each method of a model many times: to inspect it, to choose a filter, and for each kind of step.
// Python is slow at that. So the calls that a method makes to the library are written down once, and later tracings
// repeat them without running any Python. A transcript lasts for one command, so it never outlives a change to a model.

#include <functional>
#include <optional>
#include <shoal/support/source_line.hpp>
#include <vector>

#include "support/recent_values.hpp"

namespace shoal::python {

// The calls that a method, or the body of a branch or loop, made to the library.
class Transcript {
 public:
  // The transcript that this thread is writing, if any.
  static Transcript* current();
  // Says that the method being transcribed has done something that only its Python can do again.
  static void give_up();

  // Each callback that is given to the library needs a transcript of its own, which is part of the method's.
  Transcript() = default;
  explicit Transcript(Transcript& outer) : method_(outer.method_) { ++method_->unwritten_; }
  Transcript& operator=(const Transcript&) = delete;

  // Runs `python` and writes down its calls.
  void write(const std::function<void()>& python);
  // `line` is named by an error that arises only when the call is repeated.
  void add(std::function<void()> call, SourceLine line) { calls_.push_back({std::move(call), line}); }
  // Repeats the calls, in the current trace.
  void replay() const;

  bool is_written() const { return is_written_; }
  // Whether the Python has to be run each time, because give_up() was called.
  bool needs_python() const { return method_->needs_python_; }
  // Whether a whole method can be replayed. It cannot if the library has not yet called one of its callbacks.
  bool is_complete() const { return is_written_ && !needs_python_ && unwritten_ == 0; }

  // While one exists, nothing is written down.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Transcript* paused_;
  };

 private:
  struct Call {
    std::function<void()> repeat;
    SourceLine line;
  };

  Transcript* method_ = this;
  std::vector<Call> calls_;
  bool is_written_ = false, needs_python_ = false;
  std::size_t unwritten_ = 0;  // In a method's transcript, the number of its callbacks that have none yet.
};

// Traces one method of a model again and again.
class MethodTracer {
 public:
  // `python` runs the method. The library compares its first two tracings, to catch a method that does something else
  // each time. So both run `python`, unless the first gives a tape that has already passed that comparison.
  void trace(const std::function<void()>& python);

 private:
  std::size_t runs_ = 0;
  bool is_compared_ = false;
  std::optional<CacheKey> first_key_;
  std::optional<Transcript> transcript_;
};

}  // namespace shoal::python
