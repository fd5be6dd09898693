#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall {

class JsonParser;

// A value in a parsed document, valid until its parser is used again.
//
// Kubernetes omits zero values, so anything missing or null reads as zero, false or empty. A value
// of the wrong type reads the same way, and is reported by JsonParser::TakeMismatch(), so a caller
// can read every field and check once at the end.
class Json {
 public:
  Json() = default;

  Json operator[](absl::string_view key) const;

  bool exists() const { return parser_ != nullptr; }
  bool IsObject() const;
  bool IsArray() const;
  bool IsString() const;

  // Numbers and booleans read as text too, because YAML needs no quotes around a name like 123.
  std::string String() const;
  // Also accepts a string of digits, which is how protobuf writes large integers.
  int64_t Int() const;
  // A number of machines or pods. A negative or absurd one is a mismatch.
  int32_t Count() const;
  bool Bool() const;
  // An RFC 3339 time, in seconds since 1970.
  int64_t Seconds() const;
  std::vector<Json> Items() const;
  std::vector<std::pair<absl::string_view, Json>> Fields() const;

  // Compact JSON text, without the fields that `keep` rejects. `keep` receives each field's path,
  // such as {"metadata", "managedFields"}; array indexes are not part of a path.
  using Path = std::vector<absl::string_view>;
  std::string Serialize(const std::function<bool(const Path&)>& keep = nullptr) const;

 private:
  friend class JsonParser;
  struct Access;

  void NoteMismatch(absl::string_view expected) const;

  JsonParser* parser_ = nullptr;
  absl::string_view key_;
  std::array<uint64_t, 2> element_{};  // A simdjson element, whose header is slow to compile.
};

// Reusable. Not thread-safe.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  absl::StatusOr<Json> Parse(absl::string_view text);
  // Frees the buffers, which grow to fit the largest document. Invalidates this parser's values.
  void Release();

  // Describes the first value of the wrong type that was read since the last call; empty if none.
  std::string TakeMismatch() { return std::exchange(mismatch_, ""); }

 private:
  friend class Json;
  struct State;

  std::unique_ptr<State> state_;
  std::string mismatch_;
};

// `text` as a JSON string, with its quotes.
std::string JsonQuote(absl::string_view text);

}  // namespace rollcall
