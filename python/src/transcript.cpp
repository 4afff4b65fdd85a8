#include "transcript.hpp"

#include <deque>
#include <shoal/support/error.hpp>
#include <utility>

#include "bridge.hpp"
#include "compiler/graph_cache.hpp"
#include "trace/recorder.hpp"

namespace shoal::python {
namespace {

thread_local Transcript* being_written = nullptr;

// The tapes that a method has lately recorded twice in a row. The interpreter's lock guards them.
std::deque<CacheKey> repeated_tapes;
constexpr std::size_t most_repeated_tapes = 256;

}  // namespace

Transcript* Transcript::current() { return being_written; }

void Transcript::give_up() {
  if (being_written != nullptr) being_written->method_->needs_python_ = true;
}

Transcript::Pause::Pause() : paused_(std::exchange(being_written, nullptr)) {}
Transcript::Pause::~Pause() { being_written = paused_; }

void Transcript::write(const std::function<void()>& python) {
  const Pause restores_outer;
  being_written = this;
  python();
  is_written_ = true;
  if (method_ != this) --method_->unwritten_;
}

void Transcript::replay() const {
  for (const Call& call : calls_) {
    try {
      call.repeat();
    } catch (const InputError&) {
      rethrow_at(call.line);
    }
  }
}

void MethodTracer::trace(const std::function<void()>& python) {
  const Transcript::Pause other_models;
  if (is_compared_ && transcript_ && transcript_->is_complete()) return transcript_->replay();
  if (transcript_ && transcript_->is_written()) {
    python();
  } else {
    transcript_.emplace().write(python);
  }
  if (is_compared_) return;
  const std::optional<CacheKey> key = key_of(Recorder::active()->tape());
  if (runs_++ == 0) {
    first_key_ = key;
    is_compared_ = key && std::ranges::count(repeated_tapes, *key) > 0;
    return;
  }
  is_compared_ = true;
  if (!key || key != first_key_) return;
  if (repeated_tapes.size() == most_repeated_tapes) repeated_tapes.pop_front();
  repeated_tapes.push_back(*key);
}

}  // namespace shoal::python
