#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <shoal/io/csv.hpp>
#include <shoal/support/error.hpp>

#include "common/messages.hpp"
#include "scratch.hpp"

using namespace shoal;
using test::check_error;

namespace {

constexpr double missing = NAN;

struct Reader : test::Scratch {
  std::string warnings;

  Data parse(const std::string& text, DecimalMark mark = DecimalMark::Auto) {
    warnings.clear();
    return parse_csv(text, "f.csv", {mark, [this](const std::string& message) { warnings += message; }});
  }
  void check_y(const std::string& text, const std::vector<double>& expected, DecimalMark mark = DecimalMark::Auto) {
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    try {
      BOOST_CHECK_MESSAGE(std::ranges::equal(parse(text, mark).column("y"), expected, same), text);
    } catch (const InputError& error) {
      BOOST_ERROR(text << " gave: " << error.what());
    }
  }
  void check_refused(const std::string& text, std::initializer_list<std::string> parts) {
    check_error<InputError>([&] { parse(text).column("y"); }, parts);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(csv_input, Reader)

BOOST_AUTO_TEST_CASE(every_way_of_saving_gives_the_same_numbers) {
  for (const char* text : {
           "t,y\n1,1200.5\n2,\n3,-7\n",
           "\xEF\xBB\xBFy,t\r\n1200.5,1\r\nNA,2\r\n-7,3",
           "t;y\r1;1200,5\r2;NaN\r3;-7\r",
           "t\t Y \n1\t1.200,5\n2\tn/a\n3\t\u22127\n",
           "\"t\",\"y\"\n\"1\",\"1,200.5\"\n\"2\",\"\"\n\"3\",\"-7\"\n",
           "t;y\n1;1\u00a0200,5\n2;#N/A\n3;-7,0\n",
           "t, y\n\n1, +1.2005e3\n   \n2, .\n3, -7\n\n\n",
           "Flow, by year, at Aswan\n\nt,y\n1,1200.5\n2,\n3,-7\n",
           "Report,\n,\nt,y\n1,1200.5\n,\n2,\n3,-7\n,\n,\n",
           "Author,Ann\nRows,3\nSaved,2024-01-01\nt,y\n1,1200.5\n2,\n3,-7\n",
           "sep=;\nt;y\n1;1200.5\n2;\n3;-7\n",
           "When,What\nt,y\n1,1200.5\n2,\n3,-7\n",
           "\"\",\"y\"\n\"1\",1200.5\n\"2\",NA\n\"3\",-7\n",
           "\"t\",\"y\"\n\"1\",5,1200.5\n\"2\",6,NA\n\"3\",7,-7\n",
           "# t,y\n1,1200.5\n2,nan\n3,-7\n",
           "t,y\n1,1200.5,\n2,,\n3,-7,\n",
           "note,y,more\n\"two\nlines, here\",1200.5,5\" pipe\n\xE9;x,,\nb,-7\n",
           "y\n1200,5\nNA\n-7\n",
           "y\n1200.5\n\"\"\n-7\n",
       }) {
    check_y(text, {1200.5, missing, -7});
  }
  check_y("inf,y\n1,TRUE\n2,false\n3,-Inf\n", {1, 0, -HUGE_VAL});
  check_y("town,y\nHull,\nYork,2\n", {missing, 2});
  BOOST_CHECK(parse("Date;y\n22.01.1978;1\n23.01.1978;2\n").times("date") == (std::vector<double>{2943, 2944}));
}

BOOST_AUTO_TEST_CASE(a_mark_is_taken_from_the_file_or_asked_for) {
  check_y("t,y\n1,1.200\n2,963\n", {1.2, 963});
  check_y("y\n1,5\n2,5\n3,5\n", {1.5, 2.5, 3.5});
  check_y("y\n1.200\n2.345\n", {1.2, 2.345});
  check_y("t;y\n1;1.200\n2;0.5\n", {1.2, 0.5});
  check_y("x;y\n0,5;1.200\n2;963\n", {1200, 963});
  check_y("x,y\n0.5,\"1,200\"\n2,963\n", {1200, 963});
  for (const char* text : {"t;y\n1;1.200\n2;963\n", "y\n1.200\n963\n"}) {
    check_refused(text, {"line 2", "1.200", "`decimal = comma`"});
    check_y(text, {1200, 963}, DecimalMark::Comma);
    check_y(text, {1.2, 963}, parse_decimal_mark("Point"));
  }
  check_refused("t,y\n1,\"1,200\"\n", {"1,200", "`decimal = comma`"});
  check_refused("t;y\n1;1,5\n2;2.5\n", {"line 3", "decimal mark"});
  check_refused("t;y\n1;1.20.0\n2;3\n", {"line 2", "not a number"});
}

BOOST_AUTO_TEST_CASE(an_empty_row_is_never_dropped_in_silence) {
  check_refused("y\n1\n\n3\n", {"f.csv, line 3", "write NA"});
  check_refused("x,y\n5,1\n,\n4,3\n6,2\n", {"line 3", "write NA"});
  for (const char* text : {"y\n1\n3\n2\n\n", "t,y\n1,1\n,\n2,3\n3,2\n", "Title\ny\n1\n3\n2\n"}) {
    check_y(text, {1, 3, 2});
    BOOST_CHECK_MESSAGE(warnings.find("left out") != std::string::npos, text);
  }
}

BOOST_AUTO_TEST_CASE(a_warning_that_nobody_hears_stays_with_the_table) {
  const std::string text = "The Nile\nflow\n1120\n1160\n963\n";
  BOOST_TEST(parse(text).warnings().empty());
  BOOST_TEST(test::mentions(parse_csv(text).warnings(), "left out"));
}

BOOST_AUTO_TEST_CASE(what_is_not_data_is_refused_with_its_place) {
  check_refused("t,y\n\n1,\"a\nb\"\n2,3\n", {"f.csv, line 3, column 2", "not a number"});
  check_refused("t,y\r\n1,2\r\n2\r\n", {"line 3", "ends before"});
  check_refused("t,y\n1,2\n2,3,5\n", {"line 3", "3 cells", "quotes"});
  check_refused("t,y\n1,0,5\n2,0,7\n3,1,2\n", {"line 2", "3 cells"});
  check_refused("t;y\n1;0;5\n2;0;7\n3;1;2\n", {"line 2", "name every column"});
  check_refused("t,y,note\n1,2,\n2,3,500,\n", {"line 3", "4 cells"});
  check_refused("t,y\n1,2\n2,3\nTotal,5\n", {"line 4", "totals"});
  check_refused("t,y\n1,2\n2,3\n3,4\n4,1\n,10\n", {"line 6", "totals"});
  check_refused("town,y\nHull,2\nYork,3\nTOTAL,5\n", {"line 4", "totals"});
  check_refused("t,y\n2020-01-01,2\n2020-01-02,3\nSource: ONS,\n", {"line 4", "note"});
  check_refused("t,y\n(days),\n1,2\n2,3\n", {"line 2", "units"});
  check_refused("t,y\n1,2\nt,y\n2,3\n", {"line 3", "not a number"});
  check_refused("t,y,note\n1,2,\"\n2,3,\"\n3,4,\n", {"line 2", "quote"});
  check_refused("t,y\n1,2\n2,\"3\n", {"line 3", "never closed"});
  check_refused("1,2\n3,4\n", {"no header"});
  check_refused("t,y\n", {"no rows"});
  check_refused("\n \n", {"is empty"});
  check_refused(std::string("\xFF\xFEy\0", 4), {"UTF-16"});
  check_refused("PK\3\4", {"workbook"});
}

BOOST_AUTO_TEST_CASE(files_are_read_within_the_limits) {
  const Data nile = read_csv(SHOAL_SOURCE_DIR "/examples/data/nile_missing.csv");
  BOOST_CHECK_EQUAL(nile.rows(), 100u);
  BOOST_CHECK_EQUAL(std::ranges::count_if(nile.column("flow"), [](double x) { return std::isnan(x); }), 40);

  std::string text = "y\r\n";  // Long enough that some CRLF is split between two reads.
  for (int row = 0; row < 70000; ++row) text += "7\r\n";
  BOOST_CHECK_EQUAL(std::ranges::count(read_csv(write("long.csv", text)).column("y"), 7), 70000);

  std::filesystem::resize_file(path("long.csv"), max_csv_bytes + 1);
  check_error<InputError>([&] { read_csv(path("long.csv")); }, {"long.csv", "limit of 1024 MiB"});
  check_refused("y\n" + std::string(max_csv_row_bytes + 1, '1'), {"line 2", "limit of 1 MiB"});
  check_error<InputError>([&] { read_csv(path("absent.csv")); }, {"cannot read", "absent.csv"});
  check_error<InputError>([&] { read_csv(path("")); }, {"cannot read"});
}

BOOST_AUTO_TEST_CASE(a_stream_answers_each_row_before_the_next_is_written) {
  BOOST_REQUIRE_EQUAL(::mkfifo(path("pipe").c_str(), 0600), 0);
  const int pipe = ::open(path("pipe").c_str(), O_RDWR);
  const auto send = [&](std::string_view text) { BOOST_REQUIRE_GT(::write(pipe, text.data(), text.size()), 0); };
  send("Title\nt;y\n1;0,5\r");
  CsvStream rows(path("pipe"), {.warn = [](const std::string&) {}});
  BOOST_CHECK(rows.names() == (std::vector<std::string>{"t", "y"}));
  BOOST_CHECK_EQUAL(rows.next().value().column("y").at(0), 0.5);
  send("\n2;1.200\n");
  BOOST_CHECK_EQUAL(rows.next().value().column("y").at(0), 1200);
  send("\n3;x\nTotal;4\n");
  ::close(pipe);
  check_error<InputError>([&] { rows.next().value().column("y"); }, {"line 6, column 2"});
  check_error<InputError>([&] { rows.next(); }, {"line 7", "totals"});
  BOOST_CHECK(!rows.next());
}

BOOST_AUTO_TEST_SUITE_END()
