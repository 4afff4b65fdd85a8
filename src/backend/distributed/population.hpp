#pragma once
// A batch of filters that is shared among ranks. Each rank holds its parts as populations of its local backend, and
// every rank knows the tallies of all filters.

#include "backend/distributed/layout.hpp"

namespace shoal::distributed {

class DistributedPopulation final : public Population {
 public:
  DistributedPopulation(std::shared_ptr<const Backend> local, Layout layout);

  Records advance(const CompiledPlan& compiled, const Script& script) override;
  void reset() override;
  void read_at(std::size_t column, std::size_t first, std::span<double> values) const override;
  void write_at(std::size_t column, std::size_t first, std::span<const double> values) override;
  void fill(std::size_t column, std::span<const double> values, std::size_t filter) override;
  void transfer(Archive& archive, std::size_t column) override;
  PopulationSummary summarize(const HistogramRequest& request) const override;
  std::vector<std::uint64_t> histograms(const HistogramRequest& request) const override;
  double squared_shares(const Families& families) const override;
  std::vector<Tally> tallies() const override { return tallies_; }
  void set_tallies(std::span<const Tally> tallies) override;
  std::vector<std::uint32_t> parents() const override;
  void copy_filters(const Population& source, std::span<const Transfer> transfers) override;
  void resample_from(Population& source, Resampler resampler, const Script& script) override;

 private:
  struct Outcome;

  bool split() const { return layout_.sharing == Sharing::Particles; }
  bool is_first_copy(std::size_t rank, const Layout::Part& part) const;
  void check_script(const CompiledPlan& compiled, const Script& script) const;
  void check_whole(const Families& families) const;
  Script part_of(const Script& script, std::size_t part) const;
  std::vector<Outcome> on_parts(const Script& script, const std::function<Records(std::size_t, const Script&)>& work);
  void send_filters(const DistributedPopulation& source, std::span<const Transfer> transfers);
  const DistributedPopulation& like_this(const Population& other) const;

  std::shared_ptr<const Backend> local_;
  Layout layout_;
  std::vector<std::unique_ptr<Population>> parts_;
  std::vector<std::shared_ptr<Slice>> slices_;  // One for each part, if filters are split.
  std::vector<Tally> tallies_;
};

}  // namespace shoal::distributed
