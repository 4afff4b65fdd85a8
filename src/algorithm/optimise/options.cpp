#include <shoal/algorithm/optimise/if2.hpp>

#include "algorithm/common/option_tables.hpp"
#include "support/numbers.hpp"

namespace shoal {
namespace {

// The member of an option whose values are each NAME=FROM:TO or NAME=FROM:TO:POINTS.
Option::Custom ranges_of(std::vector<ParameterRange>& ranges, bool takes_points = true) {
  const auto read = [&ranges, takes_points](const Option& option) {
    for (const auto& [name, text] : option.named_texts()) {
      std::vector<std::string> parts = items_of(text, ':');
      if (parts.size() != 2 && !takes_points) option.refuse("NAME=FROM:TO", (name + '=').append(text));
      if (parts.size() == 2) parts.push_back(std::to_string(ParameterRange().points));
      if (parts.size() != 3) parts.assign(3, "");
      const std::optional<double> from = parse_number(parts[0]), to = parse_number(parts[1]);
      const std::optional<std::size_t> points = parse_number<std::size_t>(parts[2]);
      if (!from || !to || !points) option.refuse("NAME=FROM:TO or NAME=FROM:TO:POINTS", (name + '=').append(text));
      ranges.push_back({name, *from, *to, *points});
    }
  };
  return {&ranges, read};
}

}  // namespace

void add_options(OptionTable& table, If2Options& o) {
  const std::string perturbations = fingerprint_of(o.cooling, o.perturb), range = "NAME=FROM:TO[:N]";
  add_options(table, o.parameters);
  add_per_unit_option(table, o.per_unit);
  table.add("box", ranges_of(o.box, false), "NAME=FROM:TO", "estimate it, from starts in a range that it may leave");
  table.add("starts", &o.starts, "K", "how many searches run at once; usually 8");
  table.add("particles", &o.particles, "N", "particles in each search; by default 2000, raised while it is too noisy")
      .identifies("number of particles", o.particles == 0 ? "chosen" : "given");
  table.add("iterations", &o.iterations, "N", "passes through the data; a resumed run may ask for more");
  table.add("cooling", &o.cooling, "SHARE", "the share of the perturbations' sd that is left after 50 iterations")
      .identifies("perturbations", perturbations);
  table.add("perturb", &o.perturb, "NAME=SD", "the first sd of a step in unconstrained space; by default chosen")
      .identifies("perturbations", perturbations);
  table.add("replicates", &o.replicates, "K", "filters, of 5 times the particles, behind each log-likelihood");
  table.add("slices", ranges_of(o.slices), range, "the log-likelihood at N (13) values, with the rest held")
      .spelled("slice-over");
  table.add("profiles", ranges_of(o.profiles), range, "the same, maximised over the rest").spelled("profile-over");
  table.add("level", &o.level, "P", "the confidence level of their intervals");
  add_filtering_options(table, o);
}

}  // namespace shoal
