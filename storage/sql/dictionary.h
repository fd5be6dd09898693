#pragma once

#include <optional>
#include <string>

#include "services/common/compression.h"

namespace rollcall::sql {

// An LZ4 dictionary, made of earlier log entries that later ones are likely to repeat. Each owner
// group has one for its records, and each pool has one for its pool entries. It is append-only, so
// an entry identifies the version that it was compressed with by length alone. The dictionary
// itself is stored compressed, in a column named `lexicon`.
class Dictionary {
 public:
  // Returns the text of a stored dictionary, or nullopt if it is damaged. No bytes means empty.
  static std::optional<std::string> Deserialize(absl::string_view stored);

  explicit Dictionary(std::string text)
      : text_(std::move(text)), compressor_(std::in_place, text_) {}

  // Compresses `text`. If it compresses poorly and there is room, it is first appended to the
  // dictionary. Decompressing the result needs the first size() bytes, as of this call's return.
  std::string Compress(absl::string_view text);

  int64_t size() const { return std::ssize(text_); }
  // Whether the dictionary has changed since construction, and so must be stored again.
  bool has_grown() const { return has_grown_; }
  std::string Serialize() const { return Lz4Compressor().Compress(text_); }

 private:
  std::string text_;
  std::optional<Lz4Compressor> compressor_;
  bool has_grown_ = false;
};

}  // namespace rollcall::sql
