// The CPU backend: it compiles plans, and makes populations and histories after checking that they fit in memory.

#include <shoal/backend/cpu/backend.hpp>

#include "backend/common/plan_cache.hpp"
#include "backend/common/slice.hpp"
#include "backend/cpu/instruction_set.hpp"
#include "backend/cpu/population.hpp"
#include "backend/cpu/profiler.hpp"
#include "support/environment.hpp"

namespace shoal {
namespace cpu {
namespace {

void check_room(const std::string& what, const Shape& shape, double bytes) {
  // Reading the free memory takes longer than a small job does, so small requests skip the check.
  constexpr double always_fits = 16 << 20;
  if (bytes > always_fits) check_memory(what, shape, bytes, available_memory(), "this computer");
}

template <class real>
class CpuBackend final : public Backend {
 public:
  CpuBackend(const Kernels<real>& kernels, InstructionSet instructions, std::size_t threads)
      : kernels_(kernels), instructions_(instructions), threads_(std::make_shared<Threads>(threads)) {}

  std::string name() const override {
    const std::size_t count = threads_->count();
    return "cpu (" + name_of(instructions_) + ", " + std::to_string(count) + (count == 1 ? " thread)" : " threads)");
  }

  std::string kind() const override { return "cpu, " + name_of(instructions_); }
  bool on_host() const override { return true; }
  Precision precision() const override { return sizeof(real) == 4 ? Precision::Single : Precision::Double; }

  std::shared_ptr<const CompiledPlan> compile(const Plan& plan) const override {
    const auto make = [&] { return std::make_shared<const CpuPlan>(plan, precision(), instructions_); };
    if (is_sampling()) return make();  // Code that is being profiled is tied to that profile.
    const CacheKey target = CacheKey().add_all("cpu" + environment("SHOAL_INTERPRET")).add(precision(), instructions_);
    return cached_plan(target, plan, make);
  }

  std::unique_ptr<Population> population(const Shape& shape) const override {
    check_shape(shape);
    check_room("a population", shape, Store<real>::bytes_for(shape));
    return std::make_unique<CpuPopulation<real>>(shape, kernels_, threads_);
  }

  std::unique_ptr<Population> slice(std::shared_ptr<Slice> slice) const override {
    const Shape shape = {1, slice->count, slice->columns};
    check_room("one rank's slice", shape, Store<real>::bytes_for(shape));
    return std::make_unique<CpuPopulation<real>>(shape, kernels_, threads_, std::move(slice));
  }

  std::unique_ptr<History> history(const Shape& shape, std::size_t slots) const override {
    check_shape(shape);
    if (slots == 0) throw InputError("a history needs at least 1 slot");
    check_room("a history of " + std::to_string(slots) + " steps", shape, CpuHistory<real>::bytes_for(shape, slots));
    return std::make_unique<CpuHistory<real>>(shape, slots, *threads_);
  }

 private:
  const Kernels<real>& kernels_;
  InstructionSet instructions_;
  std::shared_ptr<const Threads> threads_;
};

}  // namespace
}  // namespace cpu

std::shared_ptr<const Backend> cpu_backend(Precision precision, std::size_t threads) {
  return cpu_backend(precision, threads, cpu::default_instruction_set());
}

std::shared_ptr<const Backend> cpu_backend(Precision precision, std::size_t threads, InstructionSet instructions) {
  if (instructions > instruction_sets().back()) {
    throw InputError("this processor cannot run the instruction set " + cpu::name_of(instructions));
  }
  const cpu::KernelSet& kernels = cpu::kernels_of(instructions);
  if (precision == Precision::Single) {
    return std::make_shared<cpu::CpuBackend<float>>(kernels.single, instructions, threads);
  }
  return std::make_shared<cpu::CpuBackend<double>>(kernels.wide, instructions, threads);
}

}  // namespace shoal
