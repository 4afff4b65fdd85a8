// Detects whether mpirun or srun started this process, and which cores they have given it.

#include "support/mpi/transport.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <shoal/support/error.hpp>

#include "support/environment.hpp"
#include "support/numbers.hpp"

namespace shoal::mpi {
namespace {

bool is_set(const char* name) { return !environment(name).empty(); }

std::optional<std::uint64_t> count_in(const char* name) { return parse_number<std::uint64_t>(environment(name)); }

// The number of tasks in the srun step that this process belongs to. A batch script belongs to no step, whatever the
// job's size.
std::optional<std::uint64_t> slurm_tasks() {
  constexpr std::uint64_t first_special_step = 0xfffffff0;  // the batch, extern and interactive ones
  const std::optional<std::uint64_t> step =
      is_set("SLURM_STEP_ID") ? count_in("SLURM_STEP_ID") : count_in("SLURM_STEPID");
  if (step >= first_special_step) return std::nullopt;
  if (is_set("SLURM_STEP_NUM_TASKS")) return count_in("SLURM_STEP_NUM_TASKS");
  return step || count_in("SLURM_PROCID") > 0 ? count_in("SLURM_NTASKS") : std::nullopt;
}

// How many processes the innermost launcher says that it started.
std::optional<std::uint64_t> launched_tasks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "JSM_NAMESPACE_SIZE"}) {
    if (is_set(name)) return count_in(name);
  }
  return slurm_tasks();
}

constexpr const char* separate_jobs = "set SHOAL_MPI=off if each is to run a job of its own";

std::string first_line_of(pid_t process, const char* file) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/{}", process, file)), line);
  return line;
}

// The mpirun or daemon that started this rank, perhaps through a script; failing that, the parent.
pid_t launcher_process() {
  constexpr std::array names = {"mpirun", "mpiexec", "orterun", "orted", "prterun", "prted"};
  for (pid_t process = ::getppid(); process > 1;) {
    const std::string name = first_line_of(process, "comm"), status = first_line_of(process, "stat");
    if (std::ranges::any_of(names, [&](const char* known) { return name.starts_with(known); })) return process;
    if (status.empty()) break;
    process = static_cast<pid_t>(std::strtol(&status[status.rfind(')') + 4], nullptr, 10));  // after ") STATE "
  }
  return ::getppid();
}

// Whether the user told mpirun how to bind ranks to cores. Open MPI 4 passes such options on in the environment, but
// Open MPI 5 has them only on its command line.
bool binding_was_chosen(pid_t launcher) {
  const std::array settings = {"OMPI_MCA_hwloc_base_binding_policy",
                               "OMPI_MCA_rmaps_base_mapping_policy",
                               "OMPI_MCA_hwloc_base_cpu_list",
                               "OMPI_MCA_hwloc_base_cpu_set",
                               "OMPI_MCA_orte_rankfile",
                               "PRTE_MCA_hwloc_default_binding_policy",
                               "PRTE_MCA_hwloc_default_cpu_list"};
  const std::array words = {"-bind-to",  "-map-by",        "-cpu-set",      "-cpu-list",
                            "-rankfile", "binding_policy", "mapping_policy"};
  const std::string line = first_line_of(launcher, "cmdline");
  const std::string mapping = environment("PRTE_MCA_rmaps_default_mapping_policy");  // "OBJECT:MODIFIERS"
  return std::ranges::any_of(settings, is_set) || !(mapping.empty() || mapping.starts_with(':')) ||
         std::ranges::any_of(words, [&](const char* word) { return line.find(word) != std::string::npos; });
}

// Where a rank runs: its computer, and the cores that it may use.
struct Placement {
  std::string host;
  cpu_set_t cores;

  void serialize(Archive& archive) {
    archive(host);
    archive.block(&cores, sizeof cores);
  }
};

}  // namespace

bool was_launched() {
  const std::optional<std::uint64_t> tasks = launched_tasks();
  if (environment("SHOAL_MPI") == "off" || tasks == 1) return false;
  if (is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMIX_RANK")) return true;
  if (!tasks) return false;
  throw InputError(
      fmt::format("this is one of {} tasks, which cannot share the job unless Open MPI's mpirun or srun --mpi=pmix "
                  "starts them: use one of those, or a single task, or {}",
                  *tasks, separate_jobs));
}

void check_all_joined(const Communicator& ranks) {
  if (ranks.size() >= launched_tasks().value_or(count_in("PMIX_RANK").value_or(0) + 1)) return;
  throw InputError(fmt::format(
      "the launcher started several tasks, but the Open MPI that shoal loaded joins only {} of them: use the mpirun of "
      "that Open MPI, or put the launcher's own on LD_LIBRARY_PATH, or {}",
      ranks.size(), separate_jobs));
}

void undo_default_binding(const Communicator& ranks) {
  const pid_t launcher = launcher_process();
  // Only the ranks on mpirun's own node can see its command line.
  if (std::ranges::max(ranks.gather<int>(binding_was_chosen(launcher) ? 1 : 0)) > 0) return;
  if (!is_set("OMPI_MCA_orte_bound_at_launch") && !is_set("PRTE_LAUNCHED")) return;
  cpu_set_t own, all;
  if (::sched_getaffinity(0, sizeof own, &own) != 0 || ::sched_getaffinity(launcher, sizeof all, &all) != 0) return;
  const auto used = count_in("OMPI_COMM_WORLD_LOCAL_SIZE").value_or(1) * static_cast<std::uint64_t>(CPU_COUNT(&own));
  // With more than two ranks, Open MPI 4 binds each to a whole socket, and that binding is kept.
  const bool idle_cores = is_set("PRTE_LAUNCHED") && used < static_cast<std::uint64_t>(CPU_COUNT(&all));
  if (ranks.size() == 2 || idle_cores) ::sched_setaffinity(0, sizeof all, &all);
}

Communicator::Node find_node(const Communicator& ranks) {
  std::array<char, 256> host = {};
  ::gethostname(host.data(), host.size() - 1);
  Placement own = {host.data(), {}};
  ::sched_getaffinity(0, sizeof own.cores, &own.cores);
  Communicator::Node node = {.size = 0};
  std::size_t sharers = 0;
  const std::vector<Placement> placements = ranks.gather(own);
  for (std::size_t rank = 0; rank < placements.size(); ++rank) {
    if (placements[rank].host != own.host) continue;
    cpu_set_t common;
    CPU_AND(&common, &own.cores, &placements[rank].cores);
    sharers += CPU_COUNT(&common) > 0 ? 1 : 0;
    node.rank += rank < ranks.rank() ? 1 : 0;
    ++node.size;
  }
  node.cores = std::max<std::size_t>(1, CPU_COUNT(&own.cores) / std::max<std::size_t>(sharers, 1));
  return node;
}

}  // namespace shoal::mpi
