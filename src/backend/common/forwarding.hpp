#pragma once
// A backend that passes every call on to another, except that a given function replaces Population::advance(). With it,
// validate() and tune() can watch the scripts that an algorithm runs.

#include <functional>

#include "backend/common/compiled_plan.hpp"
#include "backend/common/quantiles.hpp"

namespace shoal {

class ForwardingPopulation : public Population {
 public:
  using Advance = std::function<Records(Population& inner, const CompiledPlan& compiled, const Script& script)>;

  ForwardingPopulation(std::unique_ptr<Population> inner, Advance advance)
      : Population(inner->shape), inner_(std::move(inner)), advance_(std::move(advance)) {}

  Records advance(const CompiledPlan& compiled, const Script& script) override {
    return advance_(*inner_, compiled, script);
  }
  void reset() override { inner_->reset(); }
  void read_at(std::size_t column, std::size_t first, std::span<double> values) const override {
    inner_->read_at(column, first, values);
  }
  void write_at(std::size_t column, std::size_t first, std::span<const double> values) override {
    inner_->write_at(column, first, values);
  }
  std::vector<double> head(std::size_t count) const override { return inner_->head(count); }
  PopulationSummary summarize(const HistogramRequest& request) const override { return inner_->summarize(request); }
  std::vector<std::uint64_t> histograms(const HistogramRequest& request) const override {
    return inner_->histograms(request);
  }
  double squared_shares(const Families& families) const override { return inner_->squared_shares(families); }
  std::vector<Tally> tallies() const override { return inner_->tallies(); }
  void set_tallies(std::span<const Tally> tallies) override { inner_->set_tallies(tallies); }
  std::vector<std::uint32_t> parents() const override { return inner_->parents(); }
  void copy_filters(const Population& source, std::span<const Transfer> transfers) override {
    inner_->copy_filters(*dynamic_cast<const ForwardingPopulation&>(source).inner_, transfers);
  }
  void resample_from(Population& source, Resampler resampler, const Script& script) override {
    inner_->resample_from(*dynamic_cast<ForwardingPopulation&>(source).inner_, resampler, script);
  }

 private:
  std::unique_ptr<Population> inner_;
  Advance advance_;
};

class ForwardingBackend : public Backend {
 public:
  ForwardingBackend(std::shared_ptr<const Backend> inner, ForwardingPopulation::Advance advance)
      : inner_(std::move(inner)), advance_(std::move(advance)) {}

  std::string name() const override { return inner_->name(); }
  std::string kind() const override { return inner_->kind(); }
  bool on_host() const override { return inner_->on_host(); }
  Precision precision() const override { return inner_->precision(); }
  std::shared_ptr<const CompiledPlan> compile(const Plan& plan) const override { return inner_->compile(plan); }
  std::unique_ptr<Population> population(const Shape& shape) const override {
    return std::make_unique<ForwardingPopulation>(inner_->population(shape), advance_);
  }
  std::unique_ptr<History> history(const Shape& shape, std::size_t slots) const override {
    return inner_->history(shape, slots);
  }

 private:
  std::shared_ptr<const Backend> inner_;
  ForwardingPopulation::Advance advance_;
};

}  // namespace shoal
