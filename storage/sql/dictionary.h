#pragma once

#include <optional>
#include <string>

#include "services/common/compression.h"

namespace rollcall::sql {

// Texts that later entries of the log are likely to repeat, and are packed against: a folder has
// one for its records, and a pool one for its judgements. It only ever grows at its end, so an
// entry needs to say only how long it was. It is itself stored packed.
class Dictionary {
 public:
  // Nothing if it is damaged. One that has not been begun is stored as no bytes.
  static std::optional<std::string> Read(absl::string_view stored);

  explicit Dictionary(std::string text)
      : text_(std::move(text)), compressor_(std::in_place, text_) {}

  // Takes `text` in, if there is room and much of it is new.
  std::string Compress(absl::string_view text);

  int64_t size() const { return std::ssize(text_); }
  bool has_grown() const { return has_grown_; }
  std::string Stored() const { return Lz4Compressor().Compress(text_); }

 private:
  std::string text_;
  std::optional<Lz4Compressor> compressor_;
  bool has_grown_ = false;
};

}  // namespace rollcall::sql
