// Buffers, transfers and the timing of kernels on a command queue.

#include "shoal/opencl/queue.hpp"

#include <fmt/core.h>

#include <atomic>
#include <bit>
#include <deque>
#include <mutex>
#include <utility>

#include "opencl/api.hpp"

namespace shoal::opencl {
namespace {

struct ProcessProfile {
  std::atomic<bool> enabled = false;
  std::mutex mutex;
  Profile profile;
};

// The process's profile. It is never destroyed, since a user's static queue may outlive it.
ProcessProfile& process() {
  static auto* const instance = new ProcessProfile;
  return *instance;
}

// The most timing events that are left uncollected, so that a long run does not pile them up in the driver.
constexpr std::size_t most_pending_events = 4096;

// Checks that a transfer lies within a buffer. Returns false if it is empty, since OpenCL refuses an empty transfer.
bool check_range(const char* action, const ByteBuffer& buffer, std::uint64_t offset, std::uint64_t bytes) {
  if (offset > buffer.bytes() || bytes > buffer.bytes() - offset) {
    throw InputError(
        fmt::format("cannot {} {} bytes at offset {} in a buffer of {} bytes", action, bytes, offset, buffer.bytes()));
  }
  return bytes > 0;
}

}  // namespace

void set_process_profiling(bool enabled) { process().enabled = enabled; }

Profile process_profile() {
  const std::lock_guard lock(process().mutex);
  return process().profile;
}

ByteBuffer::ByteBuffer(const Device& device, std::uint64_t count, std::uint64_t element_bytes) {
  if (__builtin_mul_overflow(count, element_bytes, &bytes_)) {
    throw InputError(fmt::format("a buffer of {} elements of {} bytes is too large", count, element_bytes));
  }
  if (bytes_ == 0) return;
  device.require_memory(bytes_, bytes_, "a buffer");
  context_ = device.context();
  cl_int status = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes_, nullptr, &status);
  if (status != CL_SUCCESS) throw DriverError(status, fmt::format("allocating {} bytes on {}", bytes_, device.name()));
  memory_ = share(memory, clReleaseMemObject);
}

void Marker::wait() const {
  if (cl_event event = event_.get()) check(clWaitForEvents(1, &event), "waiting for the device");
}

struct Queue::State {
  struct Launch {
    const std::string* kernel;  // Programs, and so their kernels' names, last as long as the process.
    cl::Event event;
  };

  Device device;
  bool profiles;
  bool reports_to_process;
  cl::CommandQueue queue;
  std::mutex mutex;
  std::deque<Launch> pending;
  Profile profile;

  ~State() {
    if (queue() != nullptr && queue.finish() == CL_SUCCESS) collect();
  }

  // Waits for all but the last `keep` launches and adds up their times. A launch that failed has none.
  void collect(std::size_t keep = 0) {
    if (!profiles) return;
    const std::lock_guard lock(mutex);
    for (; pending.size() > keep; pending.pop_front()) {
      const auto& [kernel, event] = pending.front();
      if (event.wait() != CL_SUCCESS) continue;
      const cl_ulong nanoseconds =
          event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
      const double seconds = 1e-9 * static_cast<double>(nanoseconds);
      profile.add(*kernel, seconds);
      if (reports_to_process) {
        const std::lock_guard process_lock(process().mutex);
        process().profile.add(*kernel, seconds);
      }
    }
  }
};

Queue::Queue(const Device& device, Profiling profiling) {
  const bool reports = profiling == Profiling::AsProcess && process().enabled;
  state_ = share(new State{device, reports || profiling == Profiling::On, reports});
  cl_int status = CL_SUCCESS;
  state_->queue = cl::CommandQueue(cl::Context(device.context(), true), cl::Device(device.raw(), true),
                                   state_->profiles ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
  check(status, "creating a command queue");
}

const Device& Queue::device() const { return state_->device; }
RawQueue Queue::raw() const { return state_->queue(); }
bool Queue::profiles() const { return state_->profiles; }

void Queue::write_bytes(const ByteBuffer& to, std::uint64_t offset, const void* from, std::uint64_t bytes,
                        Blocking blocking) const {
  if (!check_range("write", to, offset, bytes)) return;
  check(clEnqueueWriteBuffer(raw(), to.raw(), blocking == Blocking::Yes, offset, bytes, from, 0, nullptr, nullptr),
        "writing a buffer");
}

void Queue::read_bytes(const ByteBuffer& from, std::uint64_t offset, void* to, std::uint64_t bytes,
                       Blocking blocking) const {
  if (!check_range("read", from, offset, bytes)) return;
  check(clEnqueueReadBuffer(raw(), from.raw(), blocking == Blocking::Yes, offset, bytes, to, 0, nullptr, nullptr),
        "reading a buffer");
  if (blocking == Blocking::Yes) state_->collect();
}

void Queue::fill_bytes(const ByteBuffer& to, std::uint64_t offset, std::uint64_t bytes, const void* pattern,
                       std::size_t pattern_bytes) const {
  if (!check_range("fill", to, offset, bytes)) return;
  constexpr std::size_t longest_pattern = 128;
  if (!std::has_single_bit(pattern_bytes) || pattern_bytes > longest_pattern || (offset | bytes) % pattern_bytes != 0) {
    throw InputError(fmt::format(
        "cannot fill {} bytes at offset {} with a pattern of {} bytes: it must be a power of two up to 128 that "
        "divides both",
        bytes, offset, pattern_bytes));
  }
  check(clEnqueueFillBuffer(raw(), to.raw(), pattern, pattern_bytes, offset, bytes, 0, nullptr, nullptr),
        "filling a buffer");
}

void Queue::copy_bytes(const ByteBuffer& from, std::uint64_t from_offset, const ByteBuffer& to, std::uint64_t to_offset,
                       std::uint64_t bytes) const {
  check_range("copy", from, from_offset, bytes);
  if (!check_range("write", to, to_offset, bytes)) return;
  check(clEnqueueCopyBuffer(raw(), from.raw(), to.raw(), from_offset, to_offset, bytes, 0, nullptr, nullptr),
        "copying a buffer");
}

void Queue::clear(const ByteBuffer& buffer) const {
  const std::uint32_t zero = 0;
  const std::size_t size = buffer.bytes() % sizeof(zero) == 0 ? sizeof(zero) : 1;
  constexpr std::uint64_t piece = 1 << 30;  // a driver may count the bytes of one call in an int
  for (std::uint64_t at = 0; at < buffer.bytes(); at += piece) {
    fill_bytes(buffer, at, std::min(piece, buffer.bytes() - at), &zero, size);
  }
}

Marker Queue::mark() const {
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(raw(), 0, nullptr, &event), "marking a queue");
  Marker marker;
  marker.event_ = share(event, clReleaseEvent);
  flush();
  return marker;
}

void Queue::flush() const { check(state_->queue.flush(), "sending commands to the device"); }

void Queue::finish() const {
  check(state_->queue.finish(), "running commands on the device");
  state_->collect();
}

Profile Queue::take_profile() const {
  finish();
  const std::lock_guard lock(state_->mutex);
  return std::exchange(state_->profile, {});
}

void Queue::record(const std::string& kernel, RawEvent event) const {
  std::unique_lock lock(state_->mutex);
  state_->pending.push_back({&kernel, cl::Event(event)});
  const bool full = state_->pending.size() >= most_pending_events;
  lock.unlock();
  if (full) state_->collect(most_pending_events / 2);
}

}  // namespace shoal::opencl
