// The backend that shares each batch among ranks, and checks that the ranks are running the same job on like devices.

#include <fmt/core.h>

#include <algorithm>

#include "backend/common/compiled_plan.hpp"
#include "backend/distributed/history.hpp"
#include "backend/distributed/population.hpp"
#include "support/ranks.hpp"

namespace shoal {
namespace distributed {
namespace {

class DistributedBackend final : public Backend {
 public:
  DistributedBackend(std::shared_ptr<const Backend> local, Communicator ranks, Sharing sharing)
      : local_(std::move(local)), ranks_(std::move(ranks)), sharing_(sharing) {
    const std::vector<std::string> names = ranks_.gather(local_->name()), kinds = ranks_.gather(local_->kind());
    const std::size_t other = std::ranges::find_if(kinds, [&](auto& kind) { return kind != kinds[0]; }) - kinds.begin();
    const bool alike = other == kinds.size();
    if (!alike && sharing == Sharing::Particles) {
      throw InputError(
          fmt::format("a filter can be split only among devices of one kind, but rank 0 has {} and rank {} has {}: "
                      "choose one device for all, and for CPUs set SHOAL_INSTRUCTION_SET to one that every node has",
                      names[0], other, names[other]));
    }
    name_ = fmt::format("{} ranks, {} {}", names.size(), alike ? "each on" : "the first on", names[0]);
  }

  std::string name() const override { return name_; }
  Precision precision() const override { return local_->precision(); }

  std::shared_ptr<const CompiledPlan> compile(const Plan& plan) const override {
    std::shared_ptr<const CompiledPlan> compiled;
    const std::vector<std::string> codes = ranks_.collect([&] {
      compiled = local_->compile(plan);
      return fingerprint_of(plan.resampler, code_of(plan));
    });
    if (std::ranges::count(codes, codes[0]) != std::ssize(codes)) throw Error(ranks_differ);
    if (const auto obstacle = sharing_ == Sharing::Particles ? obstacle_to_splitting(plan) : std::nullopt) {
      throw InputError("this filter cannot be split among ranks: " + *obstacle);
    }
    return compiled;
  }

  std::unique_ptr<Population> population(const Shape& shape) const override {
    return std::make_unique<DistributedPopulation>(local_, layout(shape));
  }

  std::unique_ptr<History> history(const Shape& shape, std::size_t slots) const override {
    return std::make_unique<DistributedHistory>(*local_, layout(shape), slots);
  }

 private:
  Layout layout(const Shape& shape) const {
    check_shape(shape);
    return {ranks_, sharing_, shape, precision()};
  }

  std::shared_ptr<const Backend> local_;
  Communicator ranks_;
  Sharing sharing_;
  std::string name_;
};

}  // namespace
}  // namespace distributed

std::shared_ptr<const Backend> distributed_backend(std::shared_ptr<const Backend> local, const Communicator& ranks,
                                                   Sharing sharing) {
  if (ranks.size() == 1) return local;
  return std::make_shared<distributed::DistributedBackend>(std::move(local), ranks, sharing);
}

}  // namespace shoal
