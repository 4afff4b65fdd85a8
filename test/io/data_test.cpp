#include <cmath>
#include <shoal/data/data.hpp>
#include <shoal/support/error.hpp>

#include "common/messages.hpp"

using namespace shoal;
using test::check_error;
using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

namespace {
Numbers days_of(const Texts& cells) { return Data().add_text("t", cells).times("t"); }
}  // namespace

BOOST_AUTO_TEST_SUITE(data_table)

BOOST_AUTO_TEST_CASE(names_match_loosely_and_an_exact_one_wins) {
  const Data data{{" Flow ", {1120, 1160}}, {"S", {1, 2}}, {"s", {3, 4}}, {"DÉBIT", {5, 6}}};
  BOOST_CHECK_EQUAL(data.rows(), 2u);
  BOOST_CHECK(data.column("FLOW") == (Numbers{1120, 1160}));
  BOOST_CHECK(data.column("s") == (Numbers{3, 4}));
  BOOST_CHECK(data.has("débit") && !data.has("level"));
  check_error<InputError>([&] { data.column("s "); }, {"2 columns", "NAME=HEADER"});
  check_error<InputError>([&] { data.column("level"); }, {"no column", "level", "Flow", "NAME=HEADER"});
  check_error<InputError>([&] { Data(data).add("short", {1}); }, {"short", "1 rows", "has 2"});
}

BOOST_AUTO_TEST_CASE(a_copy_shares_columns_and_changes_alone) {
  const Data data{{"x", {1}}, {"y", {2}}};
  Data copy = data;
  copy.alias("x", "y").alias("y", "x").add("z", {3}).rename("z", "w");
  BOOST_CHECK_EQUAL(&copy.column("x"), &data.column("y"));
  BOOST_CHECK_EQUAL(&copy.column("y"), &data.column("x"));
  BOOST_CHECK(copy.names() == (Texts{"x", "y", "w"}));
  BOOST_CHECK(data.names() == (Texts{"x", "y"}));
  BOOST_CHECK_EQUAL((Data{{"only", {1, 2}}}.rows()), 2u);
}

BOOST_AUTO_TEST_CASE(selected_rows_remember_their_place) {
  Data data{{"y", {1, NAN, 2.5}}};
  data.add_text("town", {"Hull", "York", " Hull"});
  const Data some = data.select({2, 1});
  BOOST_CHECK(some.labels("town") == (Texts{"Hull", "York"}));
  BOOST_CHECK(some.labels("y") == (Texts{"2.5", ""}));
  BOOST_CHECK_EQUAL(some.select({0}).where(0, "Y"), "row 3, column \"y\"");
  check_error<InputError>([&] { some.column("town"); }, {"row 3", "\"Hull\" is not a number"});
  check_error<InputError>([&] { some.times("y"); }, {"row 2", "missing"});
  check_error<InputError>([&] { some.select({2}); }, {"2 rows"});
}

BOOST_AUTO_TEST_CASE(dates_are_days_since_1970) {
  for (const char* date : {"1978-01-22", "1978/1/22", "22.01.1978", "22-Jan-1978", "January 22, 1978", "1/22/1978",
                           "22/01/1978", "1978-01-22T00:00:00Z", "1978-01-21 19:00-05:00", "1/22/1978 12:00 AM"}) {
    BOOST_CHECK_MESSAGE(days_of({date}) == Numbers{2943}, date);
  }
  BOOST_CHECK(days_of({"1969-12-31T18:00", "2000-03", "1970-01-01 6:00:00 PM"}) == (Numbers{-0.25, 11017, 0.75}));
  BOOST_CHECK(days_of({"01/02/1970", "13/02/1970"}) == (Numbers{31, 43}));
  check_error<InputError>([] { days_of({"01/01/1970", "01/02/1970"}); }, {"row 2", "1970-02-01 or 1970-01-02"});
  check_error<InputError>([] { days_of({"13/01/1970", "01/14/1970"}); }, {"row 2", "another order"});
  for (const char* bad : {"1900-02-29", "1978-13-01", "22/01/78", "1978-01-22T25:00", "1978-01-22x", "12"}) {
    check_error<InputError>([&] { days_of({"1978-01-01", bad}); }, {"row 2", bad, "not a date"});
  }
}

BOOST_AUTO_TEST_CASE(one_time_is_read_on_the_tables_scale_and_written_back) {
  BOOST_CHECK_EQUAL(parse_time("-1.5", false), -1.5);
  for (const char* date : {"1871-01-01", "1969-12-31T23:59:59", "2024-02-29T06:30:00.250"}) {
    BOOST_CHECK_EQUAL(format_date(parse_time(date, true)), date);
  }
  check_error<InputError>([] { parse_time("0", true); }, {"are dates", "\"0\""});
  check_error<InputError>([] { parse_time("1978-01-22", false); }, {"are numbers"});
  check_error<InputError>([] { parse_time("", false); }, {"are numbers"});
}

BOOST_AUTO_TEST_SUITE_END()
