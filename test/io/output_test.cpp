#include <bit>
#include <clocale>
#include <shoal/io/csv.hpp>
#include <shoal/io/dataset_file.hpp>
#include <shoal/io/report.hpp>
#include <shoal/support/error.hpp>
#include <shoal/support/version.hpp>

#include "common/messages.hpp"
#include "sample_result.hpp"
#include "scratch.hpp"

using namespace shoal;
using test::check_error;
using test::sample_result;

namespace {

std::vector<std::string> result_files() {
  return SHOAL_WITH_NETCDF ? std::vector<std::string>{"out.csv", "out.NC"} : std::vector<std::string>{"out.csv"};
}

bool same_bits(double a, double b) { return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b); }

void check_same(const Dataset::Group& read, const Dataset::Group& written) {
  BOOST_REQUIRE_EQUAL(read.variables().size(), written.variables().size());
  for (std::size_t i = 0; i < read.variables().size(); ++i) {
    const Dataset::Variable &a = read.variables()[i], &b = written.variables()[i];
    BOOST_CHECK_EQUAL(a.name, b.name);
    BOOST_CHECK_EQUAL(a.dates, b.dates);
    BOOST_CHECK_MESSAGE(a.dimensions == b.dimensions && std::ranges::equal(a.values, b.values, same_bits), b.name);
  }
  for (const auto& dimension : written.dimensions()) BOOST_CHECK(read.dimension(dimension.name) == dimension);
}

bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(output, test::Scratch)

BOOST_AUTO_TEST_CASE(a_dataset_refuses_what_does_not_fit) {
  Dataset result;
  Dataset::Group& group = result.group("g").counter("draw", 2).add("x", {"draw"}, {1, 2});
  check_error<Error>([&] { group.add("x", {}, {1}); }, {"already has", "x"});
  check_error<Error>([&] { group.add("y", {"draw"}, {1}); }, {"wrong number", "y"});
  check_error<Error>([&] { group.add("y", {"time"}, {1}); }, {"no dimension", "time"});
}

BOOST_AUTO_TEST_CASE(every_bit_and_name_comes_back) {
  Dataset written = sample_result();
  written.group("summary").add("opened", {"unit"}, {2944.25, NAN}, true);
  for (const std::string& name : result_files()) {
    BOOST_TEST_INFO_SCOPE(name);
    write_dataset(written, path(name));
    const Dataset back = read_dataset(path(name));
    for (const Dataset::Group& group : written.groups()) check_same(back.group(group.name()), group);
    BOOST_CHECK(back.attributes().at(1).second == Dataset::Value(version()));
    BOOST_CHECK(std::vector(back.attributes().begin() + 2, back.attributes().end()) == written.attributes());
    BOOST_CHECK_EQUAL(read_dataset(path(name), "posterior").groups().size(), 1u);
    check_error<InputError>([&] { read_dataset(path(name), "prior"); }, {name, "no group", "prior"});
  }
}

BOOST_AUTO_TEST_CASE(names_stay_text_in_a_spreadsheet) {
  write_dataset(sample_result(), path("out.csv"));
  const std::string text = read("out.csv");
  BOOST_CHECK(text.starts_with("group,variable,chain,draw,time,unit,quantile,value,text\n"));
  BOOST_CHECK(contains(text, "\nsummary,q,,,,'@home,100000,-0,\n"));
  BOOST_CHECK(contains(text, "\nobserved_data,\"'=1+1; \"\"a/b\"\", "));
  BOOST_CHECK(contains(text, ",1978-01-23T06:00:00,,,-Inf,\n") && contains(text, ",'--particles 100\n"));
}

BOOST_AUTO_TEST_CASE(a_german_locale_changes_nothing) {
  write_dataset(sample_result(), path("plain.csv"));
  BOOST_REQUIRE_EQUAL(std::system(("localedef -i de_DE -f ISO-8859-1 '" + path("de_DE") + "'").c_str()), 0);
  ::setenv("LOCPATH", path("").c_str(), 1);
  const std::locale before = std::locale::global(std::locale("de_DE"));
  ::unsetenv("LOCPATH");
  BOOST_CHECK_EQUAL(std::localeconv()->decimal_point, ",");
  BOOST_CHECK_EQUAL(parse_csv("y\n1234.5\n").column("y").at(0), 1234.5);
  for (const std::string& name : result_files()) {
    write_dataset(sample_result(), path(name));
    check_same(read_dataset(path(name)).group("posterior"), sample_result().group("posterior"));
  }
  std::locale::global(before);
  BOOST_CHECK(read("out.csv") == read("plain.csv"));
}

BOOST_AUTO_TEST_CASE(a_bad_destination_is_found_before_the_run) {
  const std::string input = write("in.csv", "y\n1\n");
  std::filesystem::create_symlink(input, path("link.csv"));
  std::filesystem::create_directory(path("folder.csv"));
  check_error<InputError>([&] { check_output(path("link.csv"), {"", input}); }, {"would overwrite", "in.csv"});
  check_error<InputError>([&] { check_output(path("new.csv"), {path("./new.csv")}); }, {"would overwrite"});
  check_error<InputError>([&] { check_output(path("absent/out.csv")); }, {"folder does not exist"});
  check_error<InputError>([&] { check_output(path("folder.csv")); }, {"is a folder"});
  check_error<InputError>([&] { check_output(path("out.xlsx")); }, {".csv or .nc"});
  if (!SHOAL_WITH_NETCDF) check_error<InputError>([&] { check_output(path("out.nc")); }, {"without netCDF"});
  check_output(path("out.csv"), {input, "-"});
  BOOST_CHECK_EQUAL(file_count(), 3);
}

BOOST_AUTO_TEST_CASE(a_full_disk_leaves_the_old_result) {
  for (const std::string& name : result_files()) {
    write(name, "old");
    check_error<Error>([&] { test::with_room_for(2000, [&] { write_dataset(sample_result(), path(name)); }); },
                       {"cannot write", name});
    BOOST_CHECK_EQUAL(read(name), "old");
  }
  BOOST_CHECK_EQUAL(file_count(), std::ssize(result_files()));
}

BOOST_AUTO_TEST_CASE(a_damaged_result_is_refused_by_name) {
  for (const std::string& name : result_files()) {
    write_dataset(sample_result(), path(name));
    const std::string whole = read(name);
    write(name, whole.substr(0, name == "out.csv" ? whole.find("posterior,level,1,2") : whole.size() / 2));
    check_error<InputError>([&] { read_dataset(path(name)); }, {name});
    check_error<InputError>([&] { read_dataset(write(name, "year,flow\n1871,1120\n")); }, {name});
    check_error<InputError>([&] { read_dataset(path("absent-" + name)); }, {"cannot read", name});
  }
}

BOOST_AUTO_TEST_CASE(a_report_keeps_names_out_of_its_markup) {
  Report(test::awkward_name).add(sample_result()).note("Latin-1: \xE9").write(path("out.html"));
  const std::string page = read("out.html");
  BOOST_CHECK(contains(page, "\\u003c/script>\\u003cb id=x>débit") && !contains(page, "<b id"));
  BOOST_CHECK(contains(page, "Latin-1: \uFFFD"));
  check_error<InputError>([&] { check_report(path("out.pdf")); }, {".html"});
  check_error<InputError>([&] { check_report(path("out.html"), {path("out.html")}); }, {"would overwrite"});
}

BOOST_AUTO_TEST_CASE(a_report_lists_a_few_draws_and_leads_with_the_summary) {
  const auto page = [](std::size_t draws) {
    Dataset result;
    result.group("kept").counter("path", draws).add("beta", {"path"}, std::vector(draws, 1.25));
    result.group("summary").add("verdict", {}, {1});
    return Report("").add(result).html();
  };
  BOOST_CHECK(!contains(page(20), "\"density\"") && contains(page(20), "\"1.25\""));
  BOOST_CHECK(contains(page(21), "\"density\""));
  BOOST_CHECK_LT(page(21).find("\"verdict\""), page(21).find("\"kept\""));
}

BOOST_AUTO_TEST_CASE(a_report_leads_with_the_answer_and_drops_no_series) {
  Dataset result;
  result.set("device", "an abacus").set("log_likelihood", -12.5);
  Dataset::Group& group = result.group("filter").coordinates("time", {1, 2});
  for (int town = 0; town < 300; ++town) {
    const std::string label = "[town " + std::to_string(town) + "]";
    group.add("cases_mean" + label, {"time"}, {1, 2}).add("cases_sd" + label, {"time"}, {1, 1});
  }
  result.group("log_likelihood").add("for_arviz", {}, {1});
  const std::string page = Report("").add(result).html();
  for (int town = 0; town < 300; ++town)
    BOOST_CHECK(contains(page, R"("style":"heat","name":"town )" + std::to_string(town) + '"'));
  BOOST_CHECK_LT(page.find("\"-12.5\""), page.find("\"town 0\""));
  BOOST_CHECK_LT(page.find("\"town 299\""), page.find("an abacus"));
  BOOST_CHECK(!contains(page, "for_arviz"));
}

BOOST_AUTO_TEST_CASE(the_band_of_a_count_stays_above_0) {
  const auto page = [](double second_mean) {
    Dataset result;
    Dataset::Group& group = result.group("filter").coordinates("time", {1, 2});
    group.add("x_mean", {"time"}, {1, second_mean}).add("x_sd", {"time"}, {2, 1});
    return Report("").add(result).html();
  };
  BOOST_CHECK(contains(page(5), R"("y":[0E0,3E0])") && contains(page(5), "cut at 0"));
  BOOST_CHECK(contains(page(-5), R"("y":[-3E0,-7E0])"));
}

BOOST_AUTO_TEST_CASE(plots_keep_spikes_and_weigh_their_histograms) {
  std::vector<double> x(100000), y(x.size());
  y[54321] = 9;
  y[54322] = -4;
  Plot plot;
  plot.line("", x, y).band("", x, y, y).histogram("", {0, 1, 1, NAN, 50}, {2, 1, 5, 1, 0});
  BOOST_CHECK_LE(plot.series[0].y.size(), 2000u);
  BOOST_CHECK(std::ranges::max(plot.series[0].y) == 9 && std::ranges::min(plot.series[0].y) == -4);
  BOOST_CHECK(std::ranges::max(plot.series[1].upper) == 9 && std::ranges::min(plot.series[1].y) == -4);
  BOOST_CHECK(plot.series[2].x == (std::vector{-0.5, 0.5, 1.5}) && plot.series[2].y == (std::vector{0.25, 0.75, 0.0}));
}

BOOST_AUTO_TEST_SUITE_END()
