// Runs on 4 ranks. Each case compares groups of them with one process, bit for bit.

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cmath>
#include <filesystem>
#include <shoal/algorithm/mcmc/pmmh.hpp>
#include <shoal/backend/cpu/backend.hpp>
#include <shoal/backend/distributed/backend.hpp>
#include <shoal/distribution/distributions.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/support/checkpoint.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "backend/harness.hpp"

using namespace shoal;
using test::Values;

namespace {

using BackendPointer = std::shared_ptr<const Backend>;
using Job = std::function<Values(const BackendPointer&)>;

struct WithMpi {
  WithMpi() { MPI_Init(nullptr, nullptr); }
  WithMpi(const WithMpi&) = delete;
  ~WithMpi() { MPI_Finalize(); }
};

// Calls `work` on the first `count` ranks.
void on_ranks(int count, const std::function<void(const Communicator&)>& work) {
  BOOST_TEST_INFO_SCOPE(count << " ranks");
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < count ? 0 : MPI_UNDEFINED, rank, &group);
  if (group == MPI_COMM_NULL) return;
  const Communicator ranks(group);
  MPI_Comm_free(&group);
  ranks.run([&] { work(ranks); });
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return (dynamic_cast<const InputError*>(&error) != nullptr ? "input: " : "") + std::string(error.what());
  }
  return "no error";
}

void check_same_bits(const BackendPointer& local, Sharing sharing, const Job& job) {
  BOOST_TEST_INFO_SCOPE(local->name() << ", " << name_of(local->precision()));
  Values expected;
  for (const int count : {1, 2, 3, 4}) {
    on_ranks(count, [&](const Communicator& ranks) {
      if (count == 1) expected = job(local);
      expected = ranks.agreed(expected);
      const Values got = job(distributed_backend(local, ranks, sharing));
      const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
      BOOST_TEST(got.size() == expected.size());
      const std::ptrdiff_t alike = std::ranges::mismatch(got, expected, same).in1 - got.begin();
      BOOST_TEST(alike == std::ssize(got));
    });
  }
}

void append(Values& all, const Values& more) { all.insert(all.end(), more.begin(), more.end()); }

void append(Values& all, const Records& records) {
  for (const Records::Entry& entry : records.entries)
    append(all, {entry.increment, entry.ess, entry.resampled ? 1.0 : 0});
  for (const Records::Moments& moments : records.moments) append(all, Values{moments.mean, moments.sd});
}

void append(Values& all, const Population& population) {
  const std::vector<Tally> tallies = population.tallies();
  const Values shares =
      test::tabulate(tallies.size(), [&](std::size_t f) { return tallies[f].collapsed_at ? 0 : f + 1; });
  append(all, population.quantiles({{0, 1}}, {{0, 0.1, 0.5, 1}}, shares));
  for (std::size_t filter = 0; filter < tallies.size(); ++filter) {
    append(all, Values{tallies[filter].log_z(), static_cast<double>(tallies[filter].collapsed_at.value_or(-1))});
    if (tallies[filter].collapsed_at) continue;
    if (filter == 0) append(all, population.head(3)), append(all, population.head(600));
    for (const std::size_t column : {std::size_t{0}, std::size_t{1}, Population::log_weights}) {
      append(all, population.read(column, filter));
    }
  }
}

// Its rows are the first and last particle that keep any weight, how sharp the weights are, and the particle that
// fails.
Sampler walkers(const BackendPointer& backend, std::size_t filters, std::size_t particles,
                Resampler resampler = Resampler::Systematic) {
  Sampler sampler({.particles = particles,
                   .columns = {"x", "sum"},
                   .filters = filters,
                   .resampler = resampler,
                   .run = {.seed = 7, .backend = backend}});
  sampler.reserve_history(1, 2);
  sampler.add_step(
      [](Particle& p) {
        Trace& trace = p.trace();
        const Real place = trace.particle();
        const Real scale = select(place == trace.row_input(3), -1 - abs(p["x"]), 1);
        p["x"] = draw(Normal(p["x"] / 2 + trace.filter_input(0), scale));
        p["sum"] += draw(Gamma(2, 1)) + trace.recall(0, 0, place);
        trace.keep(0, 1, p["x"]);
        p.weigh(select(place >= trace.row_input(0) && place <= trace.row_input(1), -square(p["x"]) * trace.row_input(2),
                       -INFINITY));
      },
      {0, 1});
  sampler.set_filter_inputs(test::tabulate(filters, [](std::size_t f) { return static_cast<double>(f) / 8; }));
  sampler.history().write(
      0, 0, test::tabulate(filters * particles, [](std::size_t i) { return static_cast<double>(i % 7); }));
  return sampler;
}

Records walk(Sampler& sampler, const std::vector<std::array<double, 4>>& rows, double threshold = 0.5) {
  Schedule schedule = {.row_inputs = 4};
  for (const auto& row : rows) {
    schedule.ticks.push_back(
        {.step = sampler.next_step() + static_cast<std::uint32_t>(schedule.ticks.size()), .threshold = threshold});
    schedule.rows.insert(schedule.rows.end(), row.begin(), row.end());
  }
  return sampler.run(std::move(schedule));
}

// Even weights and sharp ones; all the weight at either end, in the middle and on one particle; then none.
Job walking(std::size_t filters, std::size_t particles, Resampler resampler) {
  return [=](const BackendPointer& backend) {
    const auto n = static_cast<double>(particles);
    const std::array<double, 4> mild = {0, n, 0.1, -1}, sharp = {0, n, 1e9, -1};
    Sampler sampler = walkers(backend, filters, particles, resampler);
    Values all;
    append(all, walk(sampler, {mild, mild, {0, n, 3, -1}, mild, sharp, mild, {0, n / 5, 1, -1}, mild}));
    append(all,
           walk(sampler, {{n * 0.9, n, 1, -1}, {n * 0.4, n * 0.6, 1, -1}, {n - 1, n, 1, -1}, mild, {0, n, 0, -1}, mild},
                1));
    append(all, sampler.population());
    append(all, sampler.history().read(0, 1));
    append(all, walk(sampler, {mild, {1, 0, 1, -1}, mild}));
    append(all, walk(sampler, {mild}));
    append(all, sampler.population());
    return all;
  };
}

// Filters change places, and then populations change size.
Job copying(std::size_t particles, const std::vector<std::size_t>& sizes, Resampler resampler) {
  return [=](const BackendPointer& backend) {
    Sampler sampler = walkers(backend, 5, particles), other = walkers(backend, 3, particles);
    walk(sampler, {{0, static_cast<double>(particles) * 0.7, 2, -1}});
    other.copy_filters(sampler, {{{4, 0}, {4, 1}, {1, 2}, {0, 2}}});
    Values all;
    append(all, walk(other, {{0, 1e9, 1, -1}}));
    append(all, other.population());
    Population* source = &other.population();
    std::unique_ptr<Population> resized;
    for (const std::size_t size : sizes) {
      auto next = backend->population({3, size, 2});
      next->resample_from(*source, resampler, test::script_of({{.step = 9}}, 3));
      append(all, *next);
      source = (resized = std::move(next)).get();
    }
    return all;
  };
}

// The message shows the parent's value. The parents are on the first rank, so most are guests.
Job failing(std::size_t filters, std::size_t particles) {
  return [=](const BackendPointer& backend) {
    Values all;
    for (const std::size_t particle : {std::size_t{3}, particles - 2}) {
      Sampler sampler = walkers(backend, filters, particles);
      const std::string message = error_of([&] {
        walk(sampler, {{0, 200, 1, -1}, {0, 1e9, 1, static_cast<double>(particle)}, {0, 1e9, 1, 0}});
      });
      BOOST_TEST(message.find("step 1, particle " + std::to_string(particle)) != std::string::npos, message);
      all.insert(all.end(), message.begin(), message.end());
      sampler.reset();
      all.push_back(walk(sampler, {{0, 1e9, 0, -1}}).at(0).increment);
    }
    return all;
  };
}

std::vector<BackendPointer> cpu_backends() {
  return {cpu_backend(Precision::Double, 1), cpu_backend(Precision::Single, 1)};
}

}  // namespace

BOOST_GLOBAL_FIXTURE(WithMpi);

BOOST_AUTO_TEST_CASE(a_split_filter_has_the_bits_of_a_whole_one) {
  for (const BackendPointer& local : cpu_backends()) {
    for (const std::size_t particles : {100, 769, 20'011}) {
      for (const Resampler resampler : {Resampler::Systematic, Resampler::Stratified}) {
        check_same_bits(local, Sharing::Particles, walking(2, particles, resampler));
      }
    }
  }
  check_same_bits(cpu_backend(Precision::Single, 2), Sharing::Particles, walking(1, 300'007, Resampler::Systematic));
}

BOOST_AUTO_TEST_CASE(shared_filters_have_the_bits_of_a_batch) {
  for (const std::size_t filters : {2, 7}) {
    check_same_bits(cpu_backends()[0], Sharing::Filters, walking(filters, 300, Resampler::Residual));
  }
}

BOOST_AUTO_TEST_CASE(runs_of_places_cross_ranks) {
  for (const Sharing sharing : {Sharing::Filters, Sharing::Particles}) {
    check_same_bits(cpu_backends()[0], sharing, [](const BackendPointer& backend) {
      const auto population = backend->population({3, 2001, 1});
      Values all = test::tabulate(5000, [](std::size_t i) { return static_cast<double>(i); });
      population->write_at(0, 700, all);
      population->read_at(0, 300, all);
      append(all, population->read(0));
      return all;
    });
  }
}

BOOST_AUTO_TEST_CASE(every_rank_learns_the_lines_of_a_lone_filter) {
  check_same_bits(cpu_backends()[0], Sharing::Filters, [](const BackendPointer& backend) {
    Sampler sampler = walkers(backend, 1, 300, Resampler::Multinomial);
    Families families(300);
    sampler.run({.ticks = {{.threshold = 1}}, .row_inputs = 4, .rows = {0, 300, 1, -1}, .families = &families});
    return Values{sampler.population().squared_shares(families)};
  });
}

BOOST_AUTO_TEST_CASE(filters_are_copied_and_resized) {
  for (const BackendPointer& local : cpu_backends()) {
    check_same_bits(local, Sharing::Filters, copying(300, {1000}, Resampler::Multinomial));
    for (const Resampler resampler : {Resampler::Systematic, Resampler::Stratified}) {
      check_same_bits(local, Sharing::Particles, copying(5003, {9001, 100, 50, 2000}, resampler));
    }
  }
}

BOOST_AUTO_TEST_CASE(each_rank_fills_its_own_share) {
  for (const Sharing sharing : {Sharing::Filters, Sharing::Particles}) {
    on_ranks(3, [&](const Communicator& ranks) {
      Sampler sampler = walkers(distributed_backend(cpu_backends()[0], ranks, sharing), 4, 1001);
      sampler.population().fill(1, Values{0, 1, 9, 3}, Population::all_filters);
      sampler.population().fill(1, Values{2}, 2);
      sampler.history().fill(0, 1, Values{0, 1, 2, 3});
      const Values expected =
          test::tabulate(4004, [](std::size_t i) { return std::floor(static_cast<double>(i) / 1001); });
      BOOST_TEST((sampler.population().read(1) == expected));
      BOOST_TEST((sampler.history().read(0, 1) == expected));
    });
  }
}

BOOST_AUTO_TEST_CASE(every_rank_gets_the_first_particle_error) {
  check_same_bits(cpu_backends()[0], Sharing::Particles, failing(1, 5003));
  check_same_bits(cpu_backends()[1], Sharing::Filters, failing(5, 300));
}

BOOST_AUTO_TEST_CASE(only_crossing_parents_travel_and_each_once) {
  on_ranks(4, [](const Communicator& ranks) {
    Sampler sampler = walkers(distributed_backend(cpu_backends()[0], ranks, Sharing::Particles), 1, 100'000);
    const auto bytes_after = [&](const std::array<double, 4>& row) {
      walk(sampler, {row}, 1);
      const std::uint64_t before = ranks.traffic().bytes;
      walk(sampler, {row}, 1);
      return ranks.traffic().bytes - before;
    };
    // The rest is envelopes and records. A parent is 20 bytes, and a slice's count of children has an sd under 100.
    BOOST_TEST(bytes_after({5, 5, 1, -1}) < 8000);
    BOOST_TEST(bytes_after({0, 1e9, 0.1, -1}) < 8000 + 20 * 1000);
  });
}

BOOST_AUTO_TEST_CASE(a_checkpoint_resumes_on_any_number_of_ranks) {
  std::string path;
  on_ranks(4, [&](const Communicator& ranks) {
    path =
        ranks.agreed((std::filesystem::temp_directory_path() / ("shoal-mpi-" + std::to_string(fresh_seed()))).string());
  });
  const std::array<double, 4> row = {0, 1e9, 1, -1};
  const BackendPointer local = cpu_backends()[1];
  Sampler whole = walkers(local, 3, 100'003);
  for (const auto& [count, sharing] :
       {std::pair(3, Sharing::Particles), {1, Sharing::Filters}, {4, Sharing::Filters}, {2, Sharing::Particles}}) {
    const double expected = walk(whole, {row}).moments_at(0, 2, 1).mean;
    on_ranks(count, [&, sharing = sharing](const Communicator& ranks) {
      Sampler sampler = walkers(distributed_backend(local, ranks, sharing), 3, 100'003);
      const auto state = [&](Archive& archive) { archive(sampler); };
      Checkpoint checkpoint(path, 60, true);
      checkpoint.restore(state);
      BOOST_TEST(walk(sampler, {row}).moments_at(0, 2, 1).mean == expected);
      checkpoint.save(state);
    });
  }
  on_ranks(1, [&](const Communicator&) { BOOST_TEST(std::filesystem::remove(path)); });
}

BOOST_AUTO_TEST_CASE(an_error_on_one_rank_reaches_all) {
  on_ranks(3, [](const Communicator& ranks) {
    for (const int depth : {0, 1, 2}) {
      const auto fail_at = [&](int here) {
        if (ranks.rank() == 2 && here == depth) throw InputError("no such file");
        ranks.gather(here);
      };
      const auto work = [&] {
        fail_at(0);
        ranks.run([&] { fail_at(1); });
        fail_at(2);
      };
      BOOST_TEST(error_of([&] { ranks.run(work); }) == "input: on rank 2: no such file");
    }
    const auto leave_early = [&] { ranks.rank() == 1 ? void() : void(ranks.gather(0)); };
    BOOST_TEST(error_of([&] { ranks.run(leave_early); }).starts_with("the ranks are not running the same job"));

    Sampler sampler = walkers(distributed_backend(cpu_backends()[0], ranks, Sharing::Filters), 3, 10);
    const double own_data = static_cast<double>(ranks.rank());
    BOOST_TEST(error_of([&] {
                 walk(sampler, {{0, 10, own_data, -1}});
               }).starts_with("the ranks are not running the same job"));
  });
}

BOOST_AUTO_TEST_CASE(ranks_agree_on_clocks_seeds_and_signals) {
  on_ranks(3, [](const Communicator& ranks) {
    const auto same_everywhere = [&](std::size_t value) { return ranks.gather(value) == std::vector(3, value); };
    BOOST_TEST(same_everywhere(fresh_seed()));
    BOOST_TEST(same_everywhere(ChunkSizer(1000.0 * static_cast<double>(1 + ranks.rank())).next(1 << 30)));
    if (ranks.rank() == 1) request_stop();
    BOOST_CHECK_THROW(Checkpoint().poll([](Archive&) {}), Interrupted);
    clear_stop_request();
    BOOST_TEST(ranks.node().size == 3);
    BOOST_TEST(ranks.node().rank == ranks.rank());
  });
}

BOOST_AUTO_TEST_CASE(pmmh_filters_many_iterations_between_messages) {
  // Its prior lets the share pass 1, so some filters fail.
  struct Tosses : Model {
    Parameter share = parameter("share", 0.5), spread = parameter("spread", 1);
    State trials = state("trials");
    Observed heads = observed("heads");

    void prior() override { draw(share, Normal(0.8, 0.1)), draw(spread, Gamma(2, 1)); }
    void initial() override { trials = 10 + draw(Poisson(spread)); }
    void move() override {}
    void observe() override { draw(heads, Binomial(trials, share)); }
  };
  const Data data = Data({{"heads", {9, 10, 8, 10}}}).add_text("coin", {"a", "b", "a", "b"});
  const auto fit = [&](std::size_t draws, const std::vector<std::string>& per_unit) {
    PmmhOptions options = {.chains = 2, .draws = draws, .warmup = 100, .per_unit = per_unit, .data = {.unit = "coin"}};
    options.run.seed = 3;
    return pmmh(Tosses(), data, options);
  };
  const PmmhResult alone = fit(600, {}), by_coin = fit(50, {"spread"});
  BOOST_TEST(alone.failed > 0);
  on_ranks(3, [&](const Communicator& ranks) {
    const PmmhResult shared = fit(600, {});
    BOOST_TEST((shared.parameters == alone.parameters && shared.log_posterior == alone.log_posterior));
    BOOST_TEST((shared.failed == alone.failed && shared.warnings == alone.warnings));
    BOOST_TEST((fit(50, {"spread"}).parameters == by_coin.parameters));

    struct Safe : Tosses {
      void prior() override { draw(share, Beta(8, 2)), draw(spread, Gamma(2, 1)); }
    };
    const auto rounds = [&](std::size_t draws) {
      const std::uint64_t start = ranks.traffic().rounds;
      pmmh(Safe(), data, {.chains = 2, .draws = draws, .warmup = 400, .data = {.unit = "coin"}, .run = {.seed = 3}});
      return ranks.traffic().rounds - start;
    };
    BOOST_TEST(rounds(2000) < rounds(1) + 1000);  // Meeting at each iteration would take 6,000 more.
  });
}

BOOST_AUTO_TEST_CASE(what_cannot_be_split_says_so) {
  on_ranks(2, [](const Communicator&) {
    Sampler sampler({.particles = 1000, .columns = {"x"}});
    sampler.add_step([](Particle& p) { p["x"] = p.trace().parent(); });
    BOOST_TEST(error_of([&] { sampler.population(); }).ends_with("look up their ancestors, or each other"));
    BOOST_TEST(error_of([&] { sampler.add_host_step([](HostParticle&) {}); }).ends_with("ranks cannot share it"));
  });
}

BOOST_AUTO_TEST_CASE(the_ranks_of_a_node_must_fit_in_it_together) {
  on_ranks(2, [](const Communicator&) {
    const Sampler sampler({.particles = 1'000'000'000, .columns = {"x"}, .filters = 10'000, .run = {.device = "cpu"}});
    BOOST_TEST(error_of([&] { sampler.backend(); }).starts_with("input: a node's share of 10000 filters"));
  });
}

// Each size of a split filter is a program of its own, so there are few.
BOOST_AUTO_TEST_CASE(on_opencl) {
  for (const test::TestBackend& local : test::backends()) {
    if (local->name().find("OpenCL") == std::string::npos) continue;
    const bool single = local->precision() == Precision::Single;
    const std::size_t particles = single ? 1'100'003 : 5003;  // the larger merges moments on the device
    check_same_bits(local, Sharing::Particles, walking(1, particles, Resampler::Systematic));
    if (single) continue;
    check_same_bits(local, Sharing::Particles, walking(2, particles, Resampler::Stratified));
    check_same_bits(local, Sharing::Particles, failing(1, particles));
    check_same_bits(local, Sharing::Particles, copying(particles, {100}, Resampler::Systematic));
    check_same_bits(local, Sharing::Filters, copying(particles, {100}, Resampler::Systematic));
  }
}
