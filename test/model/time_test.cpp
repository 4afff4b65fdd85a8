// Time means what the file and the model say.

#include "model/scripted.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

// Each counter records what one way of crossing a move makes of the covariate.
struct Exposure : Model {
  using Method = std::function<void(Exposure&)>;
  States total = counters("total", 7);
  State first = state("first");
  Input z = input("z");
  Observed y = observed("y");
  Method moves;

  explicit Exposure(Method moves) : moves(std::move(moves)) { start_at(0); }
  void initial() override { first = z; }
  void move() override { moves(*this); }
  void observe() override { draw(y, Normal(0, 1)); }
  VectorField level() const {
    return [this](const Vector&) { return Vector{z}; };
  }
};

const Data weeks = {{"time", {7, 14}}, {"y", {0, 0}}};
// It is 2 until time 10, and then rises by 1 a day.
const DataOptions ramp = {.time = "time", .inputs = {{"time", {-1, 10, 30}}, {"z", {2, 2, 22}}}};

Numbers last_totals(const Exposure::Method& moves, std::size_t count, const DataOptions& options = ramp,
                    const RunOptions& run = on_cpu()) {
  const FilterResult result = filter(Exposure(moves), weeks, {.particles = 1, .data = options, .run = run});
  Numbers totals;
  for (std::size_t k = 0; k < count; ++k) {
    totals.push_back(result.filtered["total[" + std::to_string(k) + "]"].mean.back());
  }
  return totals;
}

// Reads no time, the gaps, or the time itself.
struct Walk : Model {
  std::string reads = option<std::string>("reads", "nothing");
  State x = state("x");
  Observed y = observed("y");

  void initial() override { x = 0; }
  void move() override { x += reads == "dt" ? dt() : reads == "time" ? time() : Real(1); }
  void observe() override { draw(y, Normal(x, 1)); }
};

// The header and the cells of one or more columns of times, with an observation added to each row.
Data table_of(const std::string& header, const std::vector<std::string>& cells) {
  std::string text = header + ",y\n";
  for (const std::string& cell : cells) text += cell + ",0\n";
  return parse_csv(text);
}

std::vector<std::string> warnings_of(const std::string& reads, const Data& data, const DataOptions& options = {}) {
  return BoundModel(make_model<Walk>({{"reads", reads}}), data, options).rows().warnings;
}

void check_accepted(const std::string& reads, const Data& data, const DataOptions& options = {}) {
  BOOST_TEST(warnings_of(reads, data, options).empty());
}

void check_contradicts(const std::string& reads, const Data& data, std::initializer_list<std::string> parts,
                       DataOptions options = {}) {
  check_error<InputError>([&] { warnings_of(reads, data, options); }, parts);
  options.time = "none";
  check_accepted(reads, data, options);
}

const Data trading_days = table_of("Date", {"2023-04-05", "2023-04-06", "2023-04-11", "2023-04-12", "2023-04-13",
                                            "2023-04-14", "2023-04-17", "2023-04-18"});

struct Counted : Model {
  State cases = counter("cases"), level = state("level");
  Observed y = observed("y"), survey = observed("survey");

  void initial() override { level = 0; }
  void move() override { cases += 10 * dt(); }
  void observe() override { draw(y, Normal(cases, 1)), draw(survey, Normal(level, 1)); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(covariates)

BOOST_AUTO_TEST_CASE(a_covariate_has_the_value_of_the_moment_on_every_backend) {
  const auto moves = [](Exposure& m) {
    const auto none = [](const Vector&) { return Vector{0}; };
    substeps(m.dt(), 1, [&](const Real& h) { m.total[0] += m.z * h; });
    m.total[1] = rk4(m.level(), {0}, m.dt(), 5)[0];
    m.total[2] = dormand_prince(m.level(), {0}, m.dt())[0];
    m.total[3] = euler_maruyama(m.level(), none, {0}, m.dt(), 2)[0];
    m.total[4] = m.z;
    m.total[5] = m.first;
  };
  const DataOptions rising = {.time = "time", .inputs = {{"time", {-1, 1, 10, 30}}, {"z", {0, 2, 2, 22}}}};
  for (const auto& backend : backends()) BOOST_TEST_CONTEXT(backend) {
      check_near(last_totals(moves, 6, rising, on(backend)), {20, 22, 22, 18, 6, 1}, backend.single() ? 1e-5 : 1e-8);
    }
}

BOOST_AUTO_TEST_CASE(the_moment_is_known_however_the_move_is_divided) {
  const auto moves = [](Exposure& m) {
    substeps(fmod(m.time(), 5), 7, 1, [&](const Real&, const Real& h) { m.total[0] += m.z * h; });
    substeps(m.dt(), 3.5, [&](const Real& h) { m.total[1] += rk4(m.level(), {0}, h, 1)[0]; });
    repeat(2, [&](const Real& half) {
      substeps(m.time() + half * m.dt() / 2, m.dt() / 2, 0.5,
               [&](const Real&, const Real& h) { m.total[2] += m.z * h; });
    });
    substeps(m.dt(), 1, [&](const Real& h) { repeat(2, [&] { m.total[3] += m.z * h / 2; }); });
    repeat(2, [&](const Real& k) { m.total[4 + k] = m.z; });
    repeat(7, [&](const Real& day) { m.total[6] += m.z.after(day); });
  };
  check_near(last_totals(moves, 7), {20, 22, 21, 20, 6, 6, 20}, 1e-8);
}

BOOST_AUTO_TEST_CASE(a_moment_that_cannot_be_known_is_refused) {
  const std::vector<Exposure::Method> unknown = {
      [](Exposure& m) { substeps(m.dt() / 2, 1, [&](const Real& h) { m.total[0] += 2 * m.z * h; }); },
      [](Exposure& m) { substeps(0, m.dt() / 7, 1, [&](const Real&, const Real& h) { m.total[0] += 7 * m.z * h; }); },
      [](Exposure& m) { repeat(7, [&] { m.total[0] += m.z; }); },
      [](Exposure& m) { repeat(7, [&] { m.total[0] += rk4(m.level(), {0}, 1, 1)[0]; }); },
      [](Exposure& m) {
        Real elapsed = 0;
        repeat_while([&] { return elapsed < m.dt(); }, [&] { m.total[0] += m.z, elapsed += 1; });
      }};
  const DataOptions constant = {.time = "time", .inputs = {{"time", {0, 30}}, {"z", {2, 2}}}};
  for (const Exposure::Method& moves : unknown) {
    check_error<ModelError>([&] { last_totals(moves, 1); }, {"covariate z", "not known", "z.after(elapsed)"});
    check_near(last_totals(moves, 1, constant), {14});
  }
}

BOOST_AUTO_TEST_CASE(a_column_of_the_data_holds_for_the_whole_move) {
  const Exposure model([](Exposure& m) { substeps(m.dt(), 1, [&](const Real& h) { m.total[0] += m.z * h; }); });
  const FilterResult result =
      filter(model, Data(weeks).add("z", {1, 5}), {.particles = 1, .data = {.time = "time"}, .run = on_cpu()});
  check_near(result.filtered["total[0]"].mean, {7, 35});
  check_near(result.filtered["first"].mean, {1, 1});
}

BOOST_AUTO_TEST_CASE(a_time_that_comes_twice_is_a_jump) {
  const auto moves = [](Exposure& m) {
    substeps(m.dt(), 0.1, [&](const Real& h) { m.total[0] += m.z * h; });
    m.total[1] = dormand_prince(m.level(), {0}, m.dt())[0];
    m.total[2] = rk4(m.level(), {0}, m.dt(), 7)[0];
  };
  const auto with_times = [](const Numbers& times) {
    return DataOptions{.time = "time", .inputs = {{"time", times}, {"z", {0, 0, 1, 1}}}};
  };
  check_near(last_totals(moves, 3, with_times({0, 10.3, 10.3, 30})), {3.7, 3.7, 3.7}, 1e-8);
  check_error<InputError>([&] { last_totals(moves, 3, with_times({0, 0, 30, 30})); }, {"row 2", "`unit"});
}

BOOST_AUTO_TEST_CASE(an_infinite_knot_is_refused_by_its_cell) {
  const DataOptions options = {.time = "time", .inputs = {{"time", {0, 30}}, {"z", {0, INFINITY}}}};
  check_error<InputError>([&] { last_totals([](Exposure&) {}, 1, options); }, {"row 2", "\"z\"", "finite"});
}

BOOST_AUTO_TEST_CASE(covariates_of_one_array_may_come_from_either_table) {
  struct Mixed : Model {
    State total = counter("total");
    Inputs z = inputs("z", 3);
    Observed y = observed("y");
    void move() override {
      substeps(dt(), 1, [&](const Real&) { repeat(3, [&](const Real& k) { total += pow(Real(100), k) * z[k]; }); });
    }
    void observe() override { draw(y, Normal(0, 1)); }
  };
  const Data rows = {{"time", {0, 3}}, {"y", {0, 0}}, {"z[1]", {9, 2}}};
  const Data knots = {{"time", {0, 1, 3}}, {"z[0]", {1, 2, 6}}, {"z[2]", {0, 3, 1}}};
  const FilterResult result = filter(Mixed(), rows, {.particles = 1, .data = {.time = "time", .inputs = knots}});
  check_near(result.filtered["total"].mean, {0, 7 + 600 + 50'000});
}

BOOST_AUTO_TEST_CASE(a_switch_on_the_rows_time_is_not_late) {
  const Exposure model([](Exposure& m) {
    m.total[0] = m.time() >= 2.1;
    m.total[1] = floor(m.time() / 0.7);
  });
  const DataOptions constant = {.inputs = {{"time", {0, 30}}, {"z", {2, 2}}}};
  const Simulation paths = simulate(model, {.paths = {.count = 1}, .rows = 7, .step = 0.7, .data = constant});
  check_near(paths.estimates["total[0]"].mean, {0, 0, 0, 1, 1, 1, 1});
  check_near(paths.estimates["total[1]"].mean, {0, 1, 2, 3, 4, 5, 6});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(times)

BOOST_AUTO_TEST_CASE(times_that_fall_or_repeat_contradict_any_model) {
  check_contradicts("nothing", table_of("Date", {"2023-01-03", "2023-01-02", "2023-01-01"}),
                    {"line 3", "dates fall", "time = Date", "time = none"});
  check_contradicts("nothing", table_of("t,sampled", {"1,2023-01-03", "2,2023-01-02"}), {"time = sampled"});
  check_contradicts("nothing", table_of("Year", {"1873", "1871", "1872"}), {"fall from 1873 to 1871"});
  check_contradicts("nothing", table_of("town,time", {"Hull,1", "York,1", "Hull,2", "York,2"}), {"repeats", "`unit"});
  check_contradicts("nothing", table_of("town,day", {"Hull,1", "Hull,2", "York,1", "York,2"}), {"line 4", "`unit"});
  check_contradicts("nothing", table_of("year,month", {"2001,2", "2001,1", "2000,12"}), {"fall from 2 to 1"});
  check_contradicts("nothing", table_of("town,time (h)", {"Hull,1", "Hull,2", "York,1", "York,3", "York,2"}),
                    {"line 6", "time = \"time (h)\""}, {.unit = "town"});
}

BOOST_AUTO_TEST_CASE(times_other_than_the_default_contradict_a_model_that_reads_them) {
  check_contradicts("dt", table_of("time", {"0", "7", "21"}), {"line 3", "7 follows 0", "time = time"});
  check_contradicts("dt", table_of("week", {"2", "4", "6"}), {"time = week"});
  check_contradicts("dt", trading_days, {"2023-04-11 follows 2023-04-06"});
  check_contradicts("dt", table_of("day", {"5", "6"}), {"row 1 is at 5"}, {.start = 0});
  check_contradicts("time", table_of("t", {"21", "22", "23"}), {"row 1 is at 21"});
  check_error<InputError>([] { filter(Exposure([](Exposure&) {}), weeks, {.data = {.inputs = ramp.inputs}}); },
                          {"row 1 is at 7", "time = time"});
}

BOOST_AUTO_TEST_CASE(ordinary_files_contradict_nothing) {
  check_accepted("nothing", trading_days);
  check_accepted("nothing", trading_days, {.time = "Date"});
  check_accepted("nothing", table_of("date", {"20230130", "20230131", "20230201"}));
  check_accepted("nothing", table_of("time", {"7", "14", "21"}));
  check_accepted("nothing", table_of("year,month", {"2000,11", "2000,12", "2001,1"}));
  check_accepted("nothing", table_of("year,month", {"2000,Nov", "2000,Dec", "2001,Jan"}));
  check_accepted("nothing", table_of("Date,Time", {"2023-01-02,09:30", "2023-01-02,16:00", "2023-01-03,09:30"}));
  check_accepted("nothing", table_of("week", {"51", "52", "1", "2"}));
  check_accepted("nothing", table_of("T,day_length,year", {"20.5,9,2020", "19.1,8,2020", "22.0,9,2020"}));
  check_accepted("dt", table_of("year", {"1871", "1872", "1873"}));
  check_accepted("dt", table_of("year", {"1871", "1872", "1873"}), {.start = 0});
  check_accepted("time", table_of("t,year", {"1,1871", "2,1872"}));
  check_accepted("time", table_of("date", {"2020-02-28", "2020-02-29", "2020-03-01"}));
  check_accepted("dt", table_of("town,time", {"Hull,1", "York,1", "Hull,2", "York,2"}), {.unit = "town"});
}

BOOST_AUTO_TEST_CASE(a_missing_time_does_not_hide_the_others) {
  check_contradicts("dt", table_of("time", {"0", "7", "NA", "21"}), {"7 follows 0", "time = time"});
  check_contradicts("nothing", table_of("date", {"2020-03-04", "NA", "2020-03-02", "2020-03-01"}), {"dates fall"});
  check_accepted("time", table_of("t", {"NA", "2", "3", "NA", "5", "6", "NA"}));
  check_accepted("nothing", table_of("year,month", {"2000,11", "2000,12", "2001,NA", "2001,2"}));
}

BOOST_AUTO_TEST_CASE(times_are_found_under_other_names) {
  for (const std::string name : {"obs_time", "study_day", "days_since_onset", "elapsed", "TimeInHours", "t_obs"}) {
    check_contradicts("dt", table_of("n," + name, {"5,0", "3,7", "4,21"}), {"7 follows 0", "time = " + name});
    check_contradicts("nothing", table_of(name, {"3", "2", "1"}), {"fall from 3 to 2"});
  }
  const std::vector<std::string> uneven = {"0", "7", "21", "22"};
  check_contradicts("dt", table_of("Tag", uneven), {"7 follows 0", "time = Tag"});
  check_accepted("nothing", table_of("Tag", uneven));
  check_contradicts("nothing", table_of("study_day", {"0", "7", "14", "0", "7", "14"}), {"`unit"});
  check_accepted("dt", table_of("n,observation_time,days_since_rain,T_min,sunrise",
                                {"1,30,1,4,7:02", "1,45,2,2,7:01", "1,20,0,3,7:00"}));
  check_accepted("time", table_of("id", {"101", "102", "103", "104"}));
  check_accepted("dt",
                 table_of("days_to_expiry,cases_per_day,min_T,total", {"9,1,3,1", "7,4,5,5", "3,9,8,14", "1,20,9,34"}));
}

BOOST_AUTO_TEST_CASE(dates_that_could_be_read_in_two_ways_still_show_their_order) {
  for (const auto& dates : std::vector<std::vector<std::string>>{{"03/01/2020", "02/01/2020", "01/01/2020"},
                                                                 {"3/22/20", "3/21/20", "3/20/20"},
                                                                 {"02-Jan-00", "01-Jan-00", "31-Dec-99"}}) {
    check_contradicts("nothing", table_of("date", dates), {"dates fall from " + dates[0], "write them as"});
    check_accepted("dt", table_of("date", {dates.rbegin(), dates.rend()}));
  }
  check_accepted("dt", table_of("date", {"Jan-30", "Jan-31", "Feb-01"}));
  check_accepted("dt", table_of("date", {"20-01-30", "20-01-31", "20-02-01"}));
  check_contradicts("dt", table_of("date", {"3/20/20", "3/21/20", "3/29/20"}), {"3/29/20 follows 3/21/20"});
  check_contradicts("dt", table_of("time", {"9:00", "9:05", "11:00"}), {"11:00 follows 9:05"});
  check_accepted("dt", table_of("time", {"09:00", "09:05", "09:10"}));
  check_accepted("dt", table_of("time", {"23:00", "23:30", "00:00", "00:30"}));
}

BOOST_AUTO_TEST_CASE(a_second_series_is_not_the_next_year) {
  const auto two_cycles = [](const std::string& header, const std::string& first, const std::string& second) {
    return table_of(header + ",week", {first + ",51", first + ",52", second + ",1", second + ",2"});
  };
  check_contradicts("nothing", two_cycles("town", "Hull", "York"), {"line 4", "start again", "unit = town"});
  check_contradicts("nothing", two_cycles("id", "7", "8"), {"unit = id"});
  check_accepted("dt", two_cycles("Jahr", "2019", "2020"));
  check_accepted("dt", two_cycles("flu_season", "A", "B"));
  check_accepted("dt", two_cycles("population", "5100", "5230"));
}

BOOST_AUTO_TEST_CASE(the_parts_of_a_date_are_read_together) {
  check_contradicts("dt", table_of("year,month", {"2000,11", "2000,12", "2001,5"}), {"5 follows 12", "one column"});
  check_accepted("dt", table_of("year,month,day", {"2000,12,30", "2000,12,31", "2001,1,1", "2001,1,2"}));
  check_accepted("dt", table_of("year,biweek", {"2000,25", "2000,26", "2001,1"}));
  check_accepted("nothing", table_of("year,Q", {"2000,3", "2000,4", "2001,1"}));
}

BOOST_AUTO_TEST_CASE(with_no_time_the_rows_stay_as_they_come) {
  const Data falling = {{"time", {9, 5, 5}}, {"y", {0, 1, 2}}};
  const Walk model = make_model<Walk>({{"reads", "dt"}});
  for (const auto& backend : backends()) BOOST_TEST_CONTEXT(backend) {
      const FilterResult result =
          filter(model, falling, {.particles = 1, .data = {.time = "none"}, .run = on(backend)});
      check_near(result.times, {1, 2, 3});
      check_near(result.increments, Numbers(3, log_unit_normal(0, 0)), backend.epsilon());
    }
  check_near(forecast(model, falling, {.horizon = 1, .data = {.time = "none"}, .run = on_cpu()}).times, {4});
}

BOOST_AUTO_TEST_CASE(packed_dates_are_refused) {
  const auto check = [](const Numbers& times, bool packed) {
    const Data data = {{"t", times}, {"y", Numbers(times.size())}};
    BOOST_TEST_INFO_SCOPE("from " << times[0]);
    if (!packed) return check_accepted("dt", data, {.time = "t"});
    for (const char* reads : {"dt", "time"}) {
      check_error<InputError>([&] { warnings_of(reads, data, {.time = "t"}); }, {"look like dates"});
    }
    OnlineFilter stream(make_model<Walk>({{"reads", "dt"}}), {.particles = 1, .data = {.time = "t"}, .run = on_cpu()});
    const auto feed = [&] {
      for (std::size_t row = 0; row < times.size(); ++row) stream.update(data.select({row}));
    };
    check_error<InputError>(feed, {"look like dates"});
  };
  for (const Numbers& times : std::vector<Numbers>{{2020012722, 2020012723, 2020012800},
                                                   {202001272330, 202001280000},
                                                   {20200127235959, 20200128000000},
                                                   {20003, 20004, 20011},
                                                   {2000.3, 2000.4, 2001.1},
                                                   {2000.11, 2000.12, 2001.01},
                                                   {2000.09, 2000.12, 2001.03},
                                                   {2019.51, 2019.52, 2020.01},
                                                   {2019364, 2019365, 2020001},
                                                   {200130, 200131, 200201},
                                                   {930, 945, 1000, 1015},
                                                   {0, 20, 40, 100, 120}}) {
    check(times, true);
  }
  for (const Numbers& times : std::vector<Numbers>{{1998, 1999, 2000, 2001},
                                                   {2000.25, 2000.5, 2000.75, 2001},
                                                   {2000.25, 2000.5, 2001.25, 2001.5},
                                                   {18261, 18271, 18281},
                                                   {0, 50, 100, 150, 200},
                                                   {0, 10, 20, 30, 40, 50, 100, 150, 200},
                                                   {0, 0.1, 0.2, 0.3, 0.4, 0.5, 1},
                                                   {0.25, 0.5, 1, 2, 4, 8},
                                                   {1600000000, 1600000060, 1600000120}}) {
    check(times, false);
  }
}

BOOST_AUTO_TEST_CASE(gaps_that_a_move_ignores_are_warned_of_once) {
  const Data uneven = table_of("time", {"0", "1", "2", "9", "30"});
  for (const char* reads : {"nothing", "time"}) {
    BOOST_TEST(warnings_of(reads, uneven, {.time = "time"}).at(0).find("from 1 to 21") != std::string::npos);
  }
  BOOST_TEST(warnings_of("nothing", uneven).at(0).find("never reads dt()") != std::string::npos);
  BOOST_TEST(warnings_of("time", trading_days, {.time = "Date"}).size() == 1u);
  check_accepted("dt", uneven, {.time = "time"});

  const Walk model;
  OnlineFilter stream(model, {.particles = 1, .data = {.time = "time"}, .run = on_cpu()});
  Numbers counts;
  for (std::size_t row = 0; row < uneven.rows(); ++row)
    counts.push_back(stream.update(uneven.select({row})).warnings.size());
  check_near(counts, {0, 0, 0, 1, 0});
}

BOOST_AUTO_TEST_CASE(a_models_start_at_0_does_not_suit_calendar_years) {
  const Exposure model([](Exposure& m) { m.total[0] = m.dt(); });
  const Data years = {{"year", {1978, 1979}}, {"y", {0, 0}}, {"z", {0, 0}}};
  check_error<InputError>([&] { BoundModel(model, years, {.time = "year"}); }, {"lasts 1978", "`start"});
  BOOST_TEST(BoundModel(model, years, {.time = "year", .start = 0}).rows().warnings.size() == 1u);
}

BOOST_AUTO_TEST_CASE(a_counter_needs_a_start) {
  const Data counts = {{"t", {1, 2}}, {"y", {10, 10}}, {"survey", {0, NAN}}};
  const Counted model;
  check_error<InputError>([&] { filter(model, counts, {.data = {.time = "t"}}); }, {"y", "counter cases", "`start"});
  check_error<InputError>([&] { simulate(model, {.rows = 2}); }, {"counter cases", "`start"});
  check_error<InputError>([&] { OnlineFilter(model, {.run = on_cpu()}).update(counts); }, {"counter cases"});
  check_error<InputError>([&] { filter(model, counts, {.data = {.start = 1}}); }, {"counter cases", "earlier"});
  const double exact = log_unit_normal(0, 0);
  check_near(filter(model, Data(counts).add("y", {0, 10}), {.particles = 1, .data = {.start = 1}}).increments,
             {2 * exact, exact});
  check_near(filter(model, Data(counts).add("y", {NAN, 10}), {.particles = 1, .run = on_cpu()}).increments,
             {exact, exact});
  for (const auto& backend : backends()) BOOST_TEST_CONTEXT(backend) {
      check_near(filter(model, counts, {.particles = 1, .data = {.start = 0}, .run = on(backend)}).increments,
                 {2 * exact, exact}, 4 * backend.epsilon());
    }
}

BOOST_AUTO_TEST_SUITE_END()
