// Open MPI, loaded at its first use, so that a program without a launcher neither needs it nor waits for it.

#define OMPI_SKIP_MPICXX
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <shoal/support/error.hpp>

#include "support/mpi/transport.hpp"

namespace shoal::mpi {
namespace {

void* loaded(void* address) {
  if (address != nullptr) return address;
  throw InputError(std::string("several ranks need Open MPI (the package openmpi-bin brings it): ") + ::dlerror());
}

// Looks a symbol up in the whole process, since a program that links MPI has its own copies of the predefined handles.
template <class Pointer>
Pointer find(const char* name) {
  return reinterpret_cast<Pointer>(loaded(::dlsym(RTLD_DEFAULT, name)));
}

struct Library {
  static const Library& get() {
    static const Library library;
    return library;
  }

  bool says(int (*question)(int*)) const {
    int answer = 0;
    question(&answer);
    return answer != 0;
  }

  void* handle = loaded(::dlopen(SHOAL_MPI_LIBRARY, RTLD_LAZY | RTLD_GLOBAL));
  MPI_Comm world = find<MPI_Comm>("ompi_mpi_comm_world"), null = find<MPI_Comm>("ompi_mpi_comm_null");
  MPI_Datatype byte = find<MPI_Datatype>("ompi_mpi_byte");
  MPI_Errhandler errors_are_fatal = find<MPI_Errhandler>("ompi_mpi_errors_are_fatal");

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define SHOAL_MPI_CALL(name, symbol) decltype(&(symbol)) name = find<decltype(&(symbol))>(#symbol)
  SHOAL_MPI_CALL(all_to_all, MPI_Alltoall);
  SHOAL_MPI_CALL(duplicate, MPI_Comm_dup);
  SHOAL_MPI_CALL(finalise, MPI_Finalize);
  SHOAL_MPI_CALL(finalised, MPI_Finalized);
  SHOAL_MPI_CALL(initialise, MPI_Init_thread);
  SHOAL_MPI_CALL(initialised, MPI_Initialized);
  SHOAL_MPI_CALL(rank, MPI_Comm_rank);
  SHOAL_MPI_CALL(receive, MPI_Irecv);
  SHOAL_MPI_CALL(release, MPI_Comm_free);
  SHOAL_MPI_CALL(send, MPI_Isend);
  SHOAL_MPI_CALL(set_handler, MPI_Comm_set_errhandler);
  SHOAL_MPI_CALL(size, MPI_Comm_size);
  SHOAL_MPI_CALL(wait_all, MPI_Waitall);
#undef SHOAL_MPI_CALL
};

// The fixed-size part of a message. A short body travels inside it, and a longer one is sent separately.
struct Envelope {
  std::uint64_t status, size;
  std::array<char, 32> body;
};

class OpenMpi final : public Transport {
 public:
  explicit OpenMpi(MPI_Comm communicator) {
    if (!mpi_.says(mpi_.initialised) || mpi_.says(mpi_.finalised) || communicator == nullptr ||
        communicator == mpi_.null) {
      throw InputError("a communicator must have ranks, and be given between MPI_Init() and MPI_Finalize()");
    }
    if (mpi_.duplicate(communicator, &communicator_) != MPI_SUCCESS) throw Error("MPI_Comm_dup() failed");
    mpi_.set_handler(communicator_, mpi_.errors_are_fatal);
    int own = 0, all = 0;
    mpi_.rank(communicator_, &own);
    mpi_.size(communicator_, &all);
    rank = own, size = all;
  }
  OpenMpi(const OpenMpi&) = delete;
  ~OpenMpi() override {
    if (!mpi_.says(mpi_.finalised)) mpi_.release(&communicator_);
  }

  std::vector<Message> round(std::uint64_t status, const std::vector<std::string_view>& bodies) noexcept override {
    constexpr std::size_t inside = sizeof Envelope::body, longest = 1 << 30;  // MPI counts in ints
    std::vector<Envelope> sent(size), received(size);
    for (std::size_t other = 0; other < size; ++other) {
      sent[other] = {status, bodies[other].size(), {}};
      if (bodies[other].size() <= inside) std::ranges::copy(bodies[other], sent[other].body.begin());
    }
    mpi_.all_to_all(sent.data(), sizeof(Envelope), mpi_.byte, received.data(), sizeof(Envelope), mpi_.byte,
                    communicator_);
    ++traffic.rounds, traffic.messages += size - 1, traffic.bytes += (size - 1) * sizeof(Envelope);

    std::vector<Message> replies(size);
    std::vector<MPI_Request> requests;
    const auto post = [&](auto call, auto* bytes, std::size_t count, std::size_t other) {
      for (std::size_t first = 0; first < count; first += longest) {
        call(bytes + first, static_cast<int>(std::min(longest, count - first)), mpi_.byte, static_cast<int>(other), 0,
             communicator_, &requests.emplace_back());
      }
    };
    for (std::size_t other = 0; other < size; ++other) {
      const Envelope& envelope = received[other];
      std::string& body = replies[other].body;
      replies[other].status = envelope.status;
      if (other == rank) {
        body = bodies[other];
      } else if (envelope.size <= inside) {
        body.assign(envelope.body.data(), envelope.size);
      } else {
        body.resize(envelope.size);
        post(mpi_.receive, body.data(), body.size(), other);
      }
      if (other == rank || bodies[other].size() <= inside) continue;
      post(mpi_.send, bodies[other].data(), bodies[other].size(), other);
      ++traffic.messages, traffic.bytes += bodies[other].size();
    }
    mpi_.wait_all(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    return replies;
  }

 private:
  const Library& mpi_ = Library::get();
  MPI_Comm communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> duplicate(ompi_communicator_t* communicator) {
  return std::make_unique<OpenMpi>(communicator);
}

std::unique_ptr<Transport> world(bool (*busy)()) {
  const Library& mpi = Library::get();
  if (!mpi.says(mpi.initialised)) {
    int provided = 0;
    mpi.initialise(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    static const auto is_busy = busy;
    std::atexit([] {
      const Library& library = Library::get();
      if (!is_busy() && !library.says(library.finalised)) library.finalise();
    });
  }
  return duplicate(mpi.world);
}

}  // namespace shoal::mpi
