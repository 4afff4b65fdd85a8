// Tables as R, pomp, spreadsheets and agencies save them give the bits of a clean one.

#include <fmt/core.h>

#include "common/messages.hpp"
#include "models.hpp"
#include "shell.hpp"

using namespace shoal;
using test::check_error;

namespace {

using Texts = std::vector<std::string>;

std::vector<double> days_in(const Texts& cells) { return Data().add_text("t", cells).times("t"); }

std::string utf16(const std::u16string& text) {
  std::string bytes;
  for (const char16_t unit : text) bytes += {static_cast<char>(unit & 0xFF), static_cast<char>(unit >> 8)};
  return bytes;
}

struct Files : test::ModelShell {
  double fit_of(const std::string& text, const std::string& options = "") const {
    write("rows.txt", text);
    BOOST_TEST_INFO_SCOPE(text);
    return run("Brownian filter --data rows.txt --time date --particles 100 " + options).number("log_likelihood");
  }
  const std::string clean = "date,y\n2020-01-01,-1.42\n2020-01-02,NA\n2020-01-04,1.5\n";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ordinary_files, Files)

BOOST_AUTO_TEST_CASE(spaces_separate_cells) {
  const double wanted = fit_of(clean);
  for (const char* text :
       {"\"date\" \"y\"\n\"1\" 2020-01-01 -1.42\n\"2\" 2020-01-02 NA\n\"3\" 2020-01-04 1.5\n",
        "date y\n1 2020-01-01 -1.42\n2 2020-01-02 NA\n3 2020-01-04 1.5\n",
        "      date      y\n2020-01-01  -1.42\n2020-01-02     NA \n2020-01-04    1.5\n",
        "## Cases, by day\n## from the ledger\ndate y\n2020-01-01 -1,42\n2020-01-02 NA\n2020-01-04 1,5\n",
        "# date y\n2020-01-01 -1.42\n2020-01-02 nan\n2020-01-04 1.5\n",
        "n date y\n\"a b\" 2020-01-01 00:00 -1.42\n\"\" 2020-01-02 00:00 NA\nc 2020-01-04 00:00 1.5\n"}) {
    BOOST_TEST(fit_of(text) == wanted, text);
  }
  BOOST_TEST(parse_csv("t y\n1 120\n2 160\n").column("y") == std::vector<double>({120, 160}));
  BOOST_TEST(parse_csv("daily cases\n1 120\n1 160\n963\n").column("daily cases") ==
             std::vector<double>({1120, 1160, 963}));
  check_error<InputError>([] { parse_csv("t x y\n1 2 3\n2   4\n3 5 6\n"); }, {"line 3", "write NA"});
  check_error<InputError>([] { parse_csv("t y\n1 1 234\n2 1 567\n3 2 100\n"); }, {"line 2", "quotes"});
}

BOOST_AUTO_TEST_CASE(a_period_is_its_first_day) {
  BOOST_TEST(days_in({"2000Q1", "2000-Q2", "2000 q3", "Q4 2000"}) ==
             days_in({"2000-01-01", "2000-04-01", "2000-07-01", "2000-10-01"}));
  BOOST_TEST(days_in({"2000M01", "2000-M2", "2000 MAR", "04/2000", "2000 May"}) ==
             days_in({"2000-01", "2000-02", "2000-03", "2000-04", "2000-05"}));
  BOOST_TEST(days_in({"2020-W01", "2020W53", "2021-W01", "2021-W01-7"}) ==
             days_in({"2019-12-30", "2020-12-28", "2021-01-04", "2021-01-10"}));
  for (const char* bad : {"2000Q5", "2000Q0", "2000M13", "2021-W53", "2020-W00", "2020-W01-8", "2000/01", "Q1"}) {
    check_error<InputError>([&] { days_in({"2000-01-01", bad}); }, {bad, "not a date"});
  }
}

BOOST_AUTO_TEST_CASE(firsts_of_months_show_which_part_is_the_day) {
  const std::vector<double> wanted = days_in({"2000-11", "2000-12", "2001-01", "2001-02"});
  BOOST_TEST(days_in({"11/1/2000", "12/1/2000", "1/1/2001", "2/1/2001"}) == wanted);
  BOOST_TEST(days_in({"01/11/2000", "01/12/2000", "01/01/2001", "01/02/2001"}) == wanted);
  check_error<InputError>([] { days_in({"1/1/2000", "2/1/2000", "3/1/2000"}); }, {"YYYY-MM-DD"});
  check_error<InputError>([] { days_in({"1/1/2000", "2/1/2000", "1/1/2001", "2/1/2001"}); }, {"YYYY-MM-DD"});
  // One unit of a panel is read as the whole column is.
  BOOST_TEST(Data().add_text("t", {"1/2/2000", "1/13/2000"}).select({0}).times("t") == days_in({"2000-01-02"}));
}

BOOST_AUTO_TEST_CASE(rows_are_put_in_the_order_of_their_times) {
  const double wanted = fit_of(clean);
  BOOST_TEST(fit_of("date,y\n2020-01-04,1.5\n2020-01-02,NA\n2020-01-01,-1.42\n") == wanted);
  BOOST_TEST(fit_of("date,y\n2020-01-02,NA\n2020-01-04,1.5\n2020-01-01,-1.42\n") == wanted);
  BOOST_TEST(fit_of("town,date,y\nYork,2,4\nBath,1,0\nHull,2,2\nYork,1,3\nHull,1,1\nBath,3,-1\n", "--unit town") ==
             fit_of("town,date,y\nHull,1,1\nHull,2,2\nYork,1,3\nYork,2,4\nBath,1,0\nBath,3,-1\n", "--unit town"));
  write("rows.txt", "date,y\n1,0\n2,1\n1,3\n2,4\n");
  check_refused("Walk filter --data rows.txt --time date", "--unit");
  check_refused("Walk forecast --data rows.txt --time date", "--unit");

  write("rows.txt", "t,y\n2,1\n1,0\n");
  write("inputs.txt", "t,dose\n4,8\n0,0\n");
  write("future.txt", "t\n4\n3\n");
  BOOST_TEST(run("Growth forecast --data rows.txt --time t --inputs inputs.txt --future future.txt --particles 2")
                 .last_mean("x") == 3 + 4 + 6 + 8);
}

BOOST_AUTO_TEST_CASE(whole_columns_follow_the_rows) {
  struct FromFirst : test::Walk {
    void initial() override { x = column("y").front(); }
  };
  struct FromFirstAtOnce : test::Walk {
    double first = column("y").front();
    void initial() override { x = first; }
  };
  const Data data = {{"t", {2, 1}}, {"y", {5, 4}}};
  const FilterOptions options = {.particles = 100, .data = {.time = "t"}, .run = {.seed = 1}};
  BOOST_TEST(filter(FromFirst(), data, options).filtered["x"].mean[0] == 4);
  check_error<InputError>([&] { filter(make_model<FromFirstAtOnce>({}, data), data, options); }, {"sort them"});
}

BOOST_AUTO_TEST_CASE(a_unit_spelt_in_two_ways_is_refused) {
  for (const auto& [usual, other] : std::vector<std::pair<std::string, std::string>>{{"Hull", "hull"},
                                                                                     {"New York", "New  York"},
                                                                                     {"7", "07"},
                                                                                     {"Hull", "Hull."},
                                                                                     {"Köln", "Ko\u0308ln"},
                                                                                     {"Hull", "\uFF28ull"},
                                                                                     {"Hull", "Hull\u200B"}}) {
    write("rows.txt", fmt::format("town,t,y\n{0},1,0\n{1},2,0\n{0},3,0\n", usual, other));
    for (const char* words : {"filter", "filter --time t", "forecast --only Hull", "smooth --only Hull"}) {
      check_refused(fmt::format("Walk {} --data rows.txt --unit town", words), "line 3");
    }
  }
  write(
      "rows.txt",
      "town,t,y\nYork,1,0\nYork,2,0\nYork,3,0\nYork,4,0\nYork,5,0\nHull,1,0\nHul,2,0\nHull,3,0\nHull,4,0\nHull,5,0\n");
  check_refused("Walk filter --data rows.txt --unit town --time t", "the only row of \"Hul\"");
  write("rows.txt", "type,y\nA+,0\nA-,0\n北京,0\n上海,0\n");
  BOOST_TEST(run("Walk filter --data rows.txt --unit type").json().at("units").as_object().size() == 4u);
  write("rows.txt", "type,t,y\nAa,1,0\nAa,2,0\naa,1,0\naa,2,0\n");
  BOOST_TEST(run("Walk filter --data rows.txt --unit type --time t").json().at("units").as_object().size() == 2u);
}

BOOST_AUTO_TEST_CASE(an_encoding_is_named_and_never_guessed) {
  const double wanted = fit_of(clean);
  const std::string western =
      "date,D\xE9"
      "bit\n2020-01-01,-1.42\n2020-01-02,NA\n2020-01-04,1.5\n";
  BOOST_TEST(fit_of(western, "--column y=Débit --encoding windows-1252") == wanted);
  check_refused("Walk filter --data rows.txt --column y=Débit", "--encoding windows-1252");
  const std::string wide = utf16(u"\uFEFFdate\ty\r\n2020-01-01\t\u22121.42\r\n2020-01-02\tNA\r\n2020-01-04\t1.5\r\n");
  BOOST_TEST(fit_of(wide, "--encoding data=UTF-16") == wanted);
  check_refused("Walk filter --data rows.txt", "--encoding UTF-16");
  check_refused("Walk filter --data rows.txt --encoding klingon", "not an encoding");
  check_refused("Walk filter --data rows.txt --encoding dat=UTF-16", "names no table");
  check_error<InputError>([&] { parse_csv(wide + "x", "f", {.encoding = "UTF-16"}); }, {"not text in UTF-16"});
  write("rows.txt", "town,y\nK\xF6ln,1\n");
  check_refused("Walk filter --data rows.txt --unit town", "--encoding");

  std::u16string many = u"y,note\n";  // long enough that a character of four bytes is split between two reads
  for (int row = 0; row < 40000; ++row) many += u"7,\U0001F41F\n";
  BOOST_TEST(std::ranges::count(read_csv(write("long.txt", utf16(many)), {.encoding = "UTF-16LE"}).column("y"), 7) ==
             40000);
}

BOOST_AUTO_TEST_CASE(a_config_file_may_be_typed_in_any_case) {
  const double wanted = fit_of(clean);
  write("run.ini", "; a comment\rDATA = rows.txt\rTime = date\rPARTICLES\t=\t100\u00a0\rNO_MOMENTS = TRUE\r");
  BOOST_TEST(run("Brownian filter --config run.ini").number("log_likelihood") == wanted);
  write("run.ini", "data = rows.txt\nparticles = 10.000\n");
  check_refused("Brownian filter --config run.ini", "10.000");
  write("run.ini", utf16(u"\uFEFFdata = rows.txt\r\n"));
  check_refused("Brownian filter --config run.ini", "UTF-8");
}

BOOST_AUTO_TEST_CASE(a_column_is_chosen_from_whichever_table_has_it) {
  write("rows.txt", "t,y\n1,0\n");
  write("inputs.txt", "t,mg\n0,0\n2,0\n");
  write("draws.txt", "rate,w\n1,3\n5,1\n");
  write("future.txt", "t\n2\n");
  const std::string ahead =
      "Growth forecast --data rows.txt --time t --inputs inputs.txt --column dose=mg --future future.txt --particles "
      "2 ";
  BOOST_TEST(std::abs(run(ahead + "--from draws.txt --column growth=rate --column weight=w").last_mean("x") - 2) <
             1e-3);
  check_refused(ahead + "--column y=sise", "sise");
}

BOOST_AUTO_TEST_CASE(a_stream_keeps_to_the_decimal_mark_that_it_began_with) {
  CsvStream rows(write("rows.txt", "t\ty\n1\t1.234\n2\t0,5\n"));
  BOOST_TEST(rows.next().value().column("y").at(0) == 1.234);
  check_error<InputError>([&] { rows.next().value().column("y"); }, {"line 3", "`decimal"});
}

BOOST_AUTO_TEST_CASE(a_horizon_on_trading_days_skips_weekends) {
  const auto ahead = [](const Texts& dates) {
    const Data data = Data().add_text("t", dates).add("y", std::vector<double>(dates.size()));
    return forecast(test::Walk(), data,
                    {.horizon = 3, .paths = {.count = 2}, .particles = 10, .data = {.time = "t"}, .run = {.seed = 1}})
        .times;
  };
  // Monday the 15th was a holiday.
  BOOST_TEST(ahead({"2024-01-10", "2024-01-11", "2024-01-12", "2024-01-16", "2024-01-17", "2024-01-18"}) ==
             days_in({"2024-01-19", "2024-01-22", "2024-01-23"}));
  BOOST_TEST(ahead({"2000Q3", "2000Q4"}) == days_in({"2001Q1", "2001Q2", "2001Q3"}));
  check_error<InputError>([&] { ahead({"2024-01-10", "2024-01-12", "2024-01-17", "2024-01-26"}); }, {"`future`"});
}

BOOST_AUTO_TEST_SUITE_END()
