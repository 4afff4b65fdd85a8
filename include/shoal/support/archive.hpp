#pragma once
/// \file
/// \ingroup support
/// Saving and restoring state with one function for both directions.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace shoal {

class Archive;

/// A range of indices in an array.
struct Extent {
  std::size_t first = 0;  ///< The first index.
  std::size_t count = 0;  ///< The number of indices.

  /// Saves or restores it.
  void serialize(Archive& archive);
};

/// Turns values into bytes, or those bytes back into values, by the same call: `archive(step, log_z, weights)`.
///
/// It takes numbers, enumerations, strings, vectors, arrays, pairs, tuples and optionals, and any type with a member
/// `void serialize(Archive&)`. Numbers keep every bit. Values are known by their order alone, unless they are the
/// fields of a record().
class Archive {
 public:
  /// Where an archive keeps arrays that are too large to copy, or that no one rank holds. A checkpoint has one.
  class Annex {
   public:
    virtual ~Annex() = default;
    /// Saves or restores an array of `total` values, of which this rank has `own`, at the indices in `extents`.
    virtual void transfer(std::span<double> own, const std::vector<Extent>& extents, std::size_t total) = 0;
  };

  /// Values that are saved under names, so that a later program can add to them and still restore them:
  ///
  ///     archive.record("walk").field("step", step).optional_field("momentum", momentum);
  ///
  /// A field is anything that an archive takes, or a function of no arguments that calls the archive. Fields that hold
  /// bulk() must be restored in the order saved.
  class Record {
   public:
    /// Saves or restores a field. It is an Error if the saved record lacks it.
    template <class Value>
    Record& field(std::string_view name, Value&& value) {
      if (!has(name)) fail_absent(name);
      return optional_field(name, value);
    }
    /// Saves or restores a field that older records may lack. If the record lacks it, `value` is left as it is.
    template <class Value>
    Record& optional_field(std::string_view name, Value&& value) {
      if (!has(name)) return *this;
      const Window outer = open(name);
      if constexpr (std::is_invocable_v<Value>) {
        value();
      } else {
        archive_.transfer(value);
      }
      close(name, outer);
      return *this;
    }
    /// Whether the record that is being restored has the field. True of any name when saving.
    bool has(std::string_view name) const;

   private:
    friend class Archive;
    struct Window {
      std::size_t position, end;
    };

    Record(Archive& archive, std::string_view kind);
    Window open(std::string_view name);
    void close(std::string_view name, const Window& outer);
    [[noreturn]] void fail_absent(std::string_view name) const;

    Archive& archive_;
    std::string kind_;
    std::size_t start_ = 0;  // Where the fields start, when saving.
    bool unnamed_ = false;   // Whether shoal 0.1 saved it, with unnamed fields in a fixed order.
    std::vector<std::pair<std::string, Window>> fields_;
  };

  /// An array may go to bulk() whole, or in pieces of this many values: the archive is the same.
  static constexpr std::size_t piece_size = 1 << 18;

  /// An archive to write to.
  Archive() = default;
  /// An archive to write to, which puts the arrays given to bulk() in `annex`.
  explicit Archive(Annex& annex) : annex_(&annex) {}
  /// An archive that reads `bytes`. Reading past their end is an Error.
  explicit Archive(std::string bytes, Annex* annex = nullptr)
      : bytes_(std::move(bytes)), annex_(annex), end_(bytes_.size()), reading_(true) {}

  /// Whether calls restore their arguments; if not, they save them and leave them as they are.
  bool reading() const { return reading_; }
  /// Everything written, or everything given to read.
  const std::string& bytes() const { return bytes_; }
  /// The number of bytes not read yet.
  std::size_t remaining() const { return end_ - position_; }

  /// Saves or restores each value in turn.
  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

  /// Starts a record. Its fields must follow, before anything else is saved. `kind` names it in messages.
  Record record(std::string_view kind) { return {*this, kind}; }

  /// Saves or restores a block whose size both sides know.
  void block(void* data, std::size_t size);
  /// Saves or restores a large array, which goes to the annex if there is one.
  void bulk(std::span<double> values);
  /// The archive's annex, or null if it has none.
  Annex* annex() const { return annex_; }

 private:
  template <class T>
  static constexpr bool is_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

  // Saves or restores a length, which is checked before anything is allocated for it.
  std::size_t length(std::uint64_t count, std::size_t least_bytes_each);

  template <class T>
  void transfer(T& value) {
    static_assert(!std::is_const_v<T>, "an archive may restore its arguments, so they cannot be const");
    if constexpr (is_number<T>) {
      block(&value, sizeof value);
    } else if constexpr (requires { value.serialize(*this); }) {
      value.serialize(*this);
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      transfer(present);
      if (!present) return value.reset();
      transfer(value ? *value : value.emplace());
    } else if constexpr (requires { value.resize(0); }) {
      transfer_sequence(value);
    } else {
      static_assert(
          requires { std::tuple_size<T>::value; }, "give this type a member void serialize(Archive&)");
      std::apply(*this, value);
    }
  }

  template <class Sequence>
  void transfer_sequence(Sequence& sequence) {
    using Item = typename Sequence::value_type;
    sequence.resize(length(sequence.size(), is_number<Item> ? sizeof(Item) : 1));
    if constexpr (is_number<Item> && requires { sequence.data(); }) {
      block(sequence.data(), sequence.size() * sizeof(Item));
    } else if constexpr (std::is_same_v<Item, bool>) {
      for (auto&& bit : sequence) {
        bool flag = bit;
        transfer(flag);
        bit = flag;
      }
    } else {
      for (Item& item : sequence) transfer(item);
    }
  }

  std::string bytes_;
  Annex* annex_ = nullptr;
  std::size_t position_ = 0, end_ = 0;  // The range of bytes that is left to read.
  bool reading_ = false;
};

/// digest_of() `bytes`, as 16 hexadecimal digits.
std::string checksum_of(std::string_view bytes);

/// A short text that changes when any of the values does: `fingerprint_of(times, observations)`.
template <class... Values>
std::string fingerprint_of(Values... values) {
  Archive archive;
  archive(values...);
  return checksum_of(archive.bytes());
}

}  // namespace shoal
