// A report as HTML. Its content travels as JSON, which page.js turns into elements, so no name is ever read as markup.

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>
#include <cmath>
#include <shoal/io/report.hpp>
#include <shoal/support/error.hpp>

#include "embedded/shoal_io.inc"
#include "io/formats.hpp"
#include "io/names.hpp"

namespace shoal {
namespace {

namespace json = boost::json;

json::array json_of(const std::vector<double>& numbers) {
  json::array array;
  // Chart.js never finishes an axis whose ticks overflow or underflow.
  for (const double x : numbers)
    array.push_back(std::abs(x) < 1e300 ? json::value(std::abs(x) < 1e-300 ? 0 : x) : nullptr);
  return array;
}

json::object json_of(const Plot& plot) {
  constexpr const char* styles[] = {"line", "points", "band", "histogram", "intervals", "heat"};
  json::array all;
  for (const Plot::Series& series : plot.series) {
    all.push_back(json::object{{"style", styles[static_cast<int>(series.style)]},
                               {"name", series.name},
                               {"x", json_of(series.x)},
                               {"y", json_of(series.y)},
                               {"upper", json_of(series.upper)}});
  }
  return {{"title", plot.title},      {"xLabel", plot.x_label},    {"yLabel", plot.y_label},
          {"dates", plot.dates},      {"logY", plot.log_y},        {"perRow", plot.per_row},
          {"series", std::move(all)}, {"subtitle", plot.subtitle}, {"xNames", json::value_from(plot.x_names)},
          {"fold", plot.fold}};
}

}  // namespace

Report& Report::heading(std::string text) {
  blocks_.emplace_back(Text{"h2", std::move(text)});
  return *this;
}

Report& Report::note(std::string text) {
  blocks_.emplace_back(Text{"p", std::move(text)});
  return *this;
}

Report& Report::warning(std::string text) {
  blocks_.emplace_back(Text{"aside", "Warning: " + std::move(text)});
  return *this;
}

Report& Report::figures(Figures named) {
  blocks_.emplace_back(std::move(named));
  return *this;
}

Report& Report::table(Table rows) {
  blocks_.emplace_back(std::move(rows));
  return *this;
}

Report& Report::add(Plot plot) {
  blocks_.emplace_back(std::move(plot));
  return *this;
}

std::string Report::html() const {
  json::array blocks;
  for (const auto& block : blocks_) {
    json::object& item = blocks.emplace_back(json::object()).get_object();
    if (const auto* text = std::get_if<Text>(&block)) item = {{"tag", text->tag}, {"text", text->text}};
    if (const auto* rows = std::get_if<Table>(&block)) item["table"] = json::value_from(*rows);
    if (const auto* named = std::get_if<Figures>(&block)) item["figures"] = json::value_from(*named);
    if (const auto* plot = std::get_if<Plot>(&block)) item["plot"] = json_of(*plot);
  }
  std::string page = std::string(embedded::report_start) + R"(<script id="content" type="application/json">)";
  for (const char c : io::valid_utf8(json::serialize(json::object{{"title", title_}, {"blocks", std::move(blocks)}}))) {
    c == '<' ? page += "\\u003c" : page += c;  // So that nothing in it can end the element.
  }
  return page + "</script>\n<script>\n" + embedded::report_scripts + "</script>\n";
}

void Report::write(const std::string& path) const {
  WholeFile::remove_leftovers(path);
  WholeFile file(path);
  file.write(html());
  file.commit();
}

void check_report(const std::string& path, const std::vector<std::string>& keep) {
  const std::string extension = io::extension_of(path);
  if (extension != ".html" && extension != ".htm") throw InputError("a report's name must end in .html: " + path);
  io::check_destination(path, keep);
}

}  // namespace shoal
