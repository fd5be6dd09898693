#pragma once

// Compression (LZ4) for texts that are too short to repeat themselves, but repeat a dictionary.

#include <memory>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

union LZ4_stream_u;

namespace rollcall {

class Lz4Compressor {
 public:
  // `dictionary` must outlive the packer, unchanged.
  explicit Lz4Compressor(absl::string_view dictionary = "");
  ~Lz4Compressor();

  std::string Compress(absl::string_view text) const;

 private:
  std::unique_ptr<LZ4_stream_u> primed_;
};

// Nothing if `compressed` is malformed. Another dictionary than the packer's may go unnoticed.
std::optional<std::string> Decompress(absl::string_view compressed,
                                      absl::string_view dictionary = "");

}  // namespace rollcall
