#include "backend/cpu/native/registers.hpp"

#include <algorithm>
#include <utility>

namespace shoal::cpu {

Registers::Registers(const Formulas& chain, int count, Move move)
    : move_(std::move(move)), holders_(count, none), reads_(chain.terms.size()) {
  for (const Formulas::Source& source : chain.terms) homes_.push_back({source.scalar ? none : source.address});
  for (std::size_t at = chain.list.size(); at-- > 0;) {
    chain.list[at].for_reads([&](Term term) { reads_[term].push_back(at); });
  }
}

std::size_t Registers::pressure(const Formulas& chain) {
  std::vector<bool> wanted(chain.terms.size());
  std::vector<std::size_t> first_reads(chain.terms.size(), SIZE_MAX);
  for (std::size_t at = chain.list.size(); at-- > 0;)
    chain.list[at].for_reads([&](Term term) { first_reads[term] = at; });
  std::size_t now = 0, most = 0;
  for (std::size_t at = chain.list.size(); at-- > 0;) {
    const auto set = [&](Term term, bool value) {
      if (term == none || chain.terms[term].scalar || wanted[term] == value) return;
      wanted[term] = value;
      now += value ? 1 : -1;
    };
    set(chain.list[at].out, false);
    chain.list[at].for_reads([&](Term term) { set(term, true); });
    most = std::max(most, now);
    chain.list[at].for_reads([&](Term term) {
      if (first_reads[term] == at && chain.terms[term].address != none) set(term, false);
    });
  }
  return most;
}

int Registers::vacant() {
  const auto urgency = [&](Term term) {
    return term == none                          ? 0
           : std::ranges::count(held_, term) > 0 ? SIZE_MAX
                                                 : SIZE_MAX - 1 - std::min(next_read(term), SIZE_MAX - 2);
  };
  const auto reg = static_cast<int>(std::ranges::min_element(holders_, {}, urgency) - holders_.begin());
  const Term evicted = std::exchange(holders_[reg], none);
  if (evicted != none && !reads_[evicted].empty() && homes_[evicted].place == none) {
    move_(reg, homes_[evicted] = {stack_places++, true}, false);
  }
  return reg;
}

int Registers::read(Term term) {
  auto reg = static_cast<int>(std::ranges::find(holders_, term) - holders_.begin());
  if (reg == std::ssize(holders_)) {
    holders_[reg = vacant()] = term;
    move_(reg, homes_[term], true);
  }
  held_.push_back(term);
  reads_[term].pop_back();
  return reg;
}

void Registers::release() {
  for (const Term term : std::exchange(held_, {})) {
    if (reads_[term].empty()) std::ranges::replace(holders_, term, none);
  }
}

int Registers::write(Term term, int wanted) {
  const int reg = wanted >= 0 ? wanted : vacant();
  holders_[reg] = term;
  return reg;
}

void Registers::claim_slot(Term term, std::uint32_t address) {
  for (Term other = 0; other < homes_.size(); ++other) {
    if (other == term || !is_at(other, address)) continue;
    if (!reads_[other].empty() && std::ranges::count(holders_, other) == 0) {
      const int reg = write(other);
      move_(reg, homes_[other], true);
    }
    homes_[other] = {};
  }
  if (homes_[term].place == none) homes_[term] = {address};
}

}  // namespace shoal::cpu
