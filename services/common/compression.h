#pragma once

// Compression (LZ4) for texts that are too short to repeat themselves, but repeat a dictionary.

#include <memory>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

union LZ4_stream_u;

namespace rollcall {

class Packer {
 public:
  // `dictionary` must outlive the packer, unchanged.
  explicit Packer(absl::string_view dictionary = "");
  ~Packer();

  std::string Pack(absl::string_view text) const;

 private:
  std::unique_ptr<LZ4_stream_u> primed_;
};

// Nothing if `packed` is malformed. Another dictionary than the packer's may go unnoticed.
std::optional<std::string> Unpack(absl::string_view packed, absl::string_view dictionary = "");

}  // namespace rollcall
