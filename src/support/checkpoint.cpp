// When a checkpoint is saved, and whether it may be resumed. checkpoint_file.hpp has its format.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <shoal/support/checkpoint.hpp>
#include <shoal/support/version.hpp>

#include "support/build.hpp"
#include "support/checkpoint_file.hpp"
#include "support/option_name.hpp"
#include "support/prompt_stop.hpp"
#include "support/ranks.hpp"
#include "support/state_copy.hpp"

namespace shoal {
namespace {

std::atomic<bool> stopping = false;

constexpr const char* version_entry = "shoal version";
constexpr std::size_t most_copied_values = 1 << 25;  // A larger state takes over a second to save in any case.

using Identity = std::vector<std::pair<std::string, std::string>>;

Identity identity_in(const CheckpointReader& file) {
  Identity identity;
  Archive(file.identity())(identity);
  return identity;
}

std::optional<std::string> value_in(const Identity& identity, const std::string& name) {
  const auto entry = std::ranges::find(identity, name, &Identity::value_type::first);
  return entry == identity.end() ? std::nullopt : std::optional(entry->second);
}

std::array<int, 2> release_of(const std::string& version) {
  std::array<int, 2> numbers = {};
  std::sscanf(version.c_str(), "%d.%d", &numbers[0], &numbers[1]);  // NOLINT(cert-err34-c)
  return numbers;
}

}  // namespace

void request_stop() noexcept { stopping = true; }
void clear_stop_request() noexcept { stopping = false; }
bool stop_requested() noexcept { return stopping; }
bool stop_requested(const StopCallback& own) { return stopping || (own && own()); }

Checkpoint::Checkpoint(std::string path, double seconds, bool resume)
    : path_(std::move(path)), seconds_(seconds), last_save_(std::chrono::steady_clock::now()) {
  if (!(seconds >= 0)) throw InputError("the time between checkpoints must be 0 seconds or more");
  const auto look = [&] {
    lock_ = lock_checkpoint(path_);
    WholeFile::check_writable(path_);
    const bool exists = std::filesystem::exists(path_);
    if (exists && !resume) {
      throw InputError(fmt::format("the checkpoint {} exists: give {} to go on from it, or remove it", path_,
                                   option_name("resume")));
    }
    return exists ? "exists" : "";
  };
  resuming_ = !on_first_rank(look).empty();
  identify(version_entry, version());
  if (PromptStop* stop = PromptStop::current()) stop->expect_saves();
}

Checkpoint& Checkpoint::connect(StopCallback should_stop, WarningCallback warn) {
  should_stop_ = std::move(should_stop);
  warn_ = std::move(warn);
  return *this;
}

Checkpoint& Checkpoint::identify(const std::string& name, std::string value) {
  std::erase_if(identity_, [&](const auto& entry) { return entry.first == name; });
  std::erase_if(comparisons_, [&](const auto& entry) { return entry.first == name; });
  identity_.emplace_back(name, std::move(value));
  return *this;
}

Checkpoint& Checkpoint::identify(const std::string& name, std::string value, Comparison compare) {
  identify(name, std::move(value)).comparisons_.emplace_back(name, std::move(compare));
  return *this;
}

std::optional<std::string> Checkpoint::recall(const std::string& name) const {
  if (!Communicator::current().agreed(resuming_)) return std::nullopt;
  return value_in(identity_in(CheckpointReader(path_)), name);
}

void Checkpoint::check_same(const Identity& saved) const {
  const std::string saved_by = value_in(saved, version_entry).value_or("");
  if (release_of(saved_by) > release_of(version())) {
    throw InputError(
        fmt::format("the checkpoint {} is from shoal {}, and this is {}: resume it with that or a later one", path_,
                    saved_by, version()));
  }
  const auto refuse = [&](const std::string& name, const std::string& how) {
    throw InputError(fmt::format("the checkpoint {} is from a run with different {}: {}", path_, name, how));
  };
  for (const Identity* side : {&identity_, &saved}) {
    for (const auto& [name, value] : *side) {
      const auto then = value_in(saved, name), now = value_in(identity_, name);
      if (then == now || name == version_entry || (!then && saved_by != version())) continue;
      if (then && now && is_from_this_build(*now) && !is_from_this_build(*then)) continue;
      if (then && std::ranges::count(comparisons_, name, &std::pair<std::string, Comparison>::first) > 0) continue;
      refuse(name, fmt::format("{} then, {} now", then.value_or("none"), now.value_or("none")));
    }
  }
  for (const auto& [name, compare] : comparisons_) {
    const std::optional<std::string> then = value_in(saved, name);
    if (!then) continue;
    if (const std::optional<std::string> how = compare(*then)) refuse(name, *how);
  }
}

bool Checkpoint::restore(const Transfer& state) {
  if (!Communicator::current().agreed(resuming_)) return false;
  CheckpointReader file(path_);
  check_same(identity_in(file));
  Archive archive(file.state(), &file);
  try {
    Communicator::current().run([&] {
      state(archive);
      if (archive.remaining() != 0 || file.bulk_remains())
        throw Error("the archive holds more than was restored from it");
    });
  } catch (const Error& error) {
    throw InputError(fmt::format("the checkpoint {} does not fit this run: {}", path_, error.what()));
  }
  last_save_ = std::chrono::steady_clock::now();
  return true;
}

Checkpoint::Action Checkpoint::action_due() const {
  const bool late =
      !path_.empty() && std::chrono::steady_clock::now() - last_save_ >= std::chrono::duration<double>(seconds_);
  const Action own = stop_requested(should_stop_) ? Action::Stop : late ? Action::Save : Action::None;
  return std::ranges::max(Communicator::current().gather(own));
}

bool Checkpoint::due() const { return action_due() != Action::None; }

void Checkpoint::poll(const Transfer& state) {
  // action_due() is called only once, so that a stop request which arrives later cannot end a run that has not saved.
  const Action wanted = action_due();
  if (wanted == Action::Save) try_save(state);
  if (PromptStop* stop = PromptStop::current(); stop != nullptr && wanted == Action::None && !path_.empty()) {
    stop->offer_copy([&]() -> std::function<std::string()> {
      const std::shared_ptr<StateCopy> copy = StateCopy::of(state, most_copied_values);
      if (!copy) return {};
      // The callbacks are left out, since they may refer to the run, which will have ended.
      return [copy, later = Checkpoint(*this).connect({}, {})]() mutable {
        return later.save_anywhere([&](Archive& archive) { copy->write(archive); });
      };
    });
  }
  if (wanted != Action::Stop) return;
  if (path_.empty()) throw Interrupted("interrupted");
  throw Interrupted(interruption_message(save_anywhere(state)));
}

void Checkpoint::save(const Transfer& state) {
  if (!path_.empty()) write(path_, state);
}

void Checkpoint::try_save(const Transfer& state) {
  if (path_.empty()) return;
  try {
    save_anywhere(state);
  } catch (const Error& error) {
    warn_once(fmt::format("{}; the run goes on without this save", error.what()));
    last_save_ = std::chrono::steady_clock::now();
  }
}

std::string Checkpoint::save_anywhere(const Transfer& state) {
  try {
    write(path_, state);
    return path_;
  } catch (const Error& error) {
    if (Communicator::current().size() > 1) throw;
    if (spare_path_.empty()) {
      spare_path_ = save_somewhere(path_, [&](const std::string& other) { write(other, state); });
    } else {
      write(spare_path_, state);
    }
    if (spare_path_.empty()) throw;
    warn_once(fmt::format("{}; the checkpoint is saved as {} instead", error.what(), spare_path_));
    return spare_path_;
  }
}

void Checkpoint::warn_once(const std::string& warning) {
  if (warning != last_warning_ && warn_) warn_(warning);
  last_warning_ = warning;
}

void Checkpoint::write(const std::string& path, const Transfer& state) {
  Communicator::current().run([&] {
    Archive identity;
    identity(identity_);
    CheckpointWriter file(path, identity.bytes());
    Archive archive(file);
    state(archive);
    file.commit(archive.bytes());
  });
  if (PromptStop* stop = PromptStop::current()) stop->note_saved(path);
  last_save_ = std::chrono::steady_clock::now();
}

}  // namespace shoal
