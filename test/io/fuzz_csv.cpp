// libFuzzer's entry point: any bytes give a table or an InputError, from a file and from a stream.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <shoal/io/csv.hpp>
#include <shoal/support/error.hpp>

namespace {

template <class Action>
void unless_refused(Action action) {
  try {
    action();
  } catch (const shoal::InputError&) {
  }
}

void use(const shoal::Data& data) {
  for (const std::string& name : data.names()) {
    unless_refused([&] {
      if (data.labels(name).size() != data.rows() || data.column(name).size() != data.rows()) std::abort();
    });
    unless_refused([&] { data.times(name); });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  unless_refused([&] { use(shoal::parse_csv({bytes, size}, "input")); });

  static const int file = ::memfd_create("input", 0);
  if (::ftruncate(file, 0) != 0 || ::pwrite(file, bytes, size, 0) < 0) std::abort();
  unless_refused([&] {
    shoal::CsvStream rows("/dev/fd/" + std::to_string(file));
    while (const auto row = rows.next()) use(*row);
  });
  return 0;
}
