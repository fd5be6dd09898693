#pragma once

// LZ4 compression with a dictionary, for values that are too short to compress well on their own.

#include <memory>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

union LZ4_stream_u;

namespace rollcall {

class Lz4Compressor {
 public:
  // `dictionary` must outlive the compressor, and must not change.
  explicit Lz4Compressor(absl::string_view dictionary = "");
  ~Lz4Compressor();

  std::string Compress(absl::string_view text) const;

 private:
  std::unique_ptr<LZ4_stream_u> initial_state_;
};

// Returns nullopt if `compressed` is malformed. `dictionary` must be the one used to compress; a
// mismatch may go undetected.
std::optional<std::string> Decompress(absl::string_view compressed,
                                      absl::string_view dictionary = "");

}  // namespace rollcall
