#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace rollcall {

// One side's TLS files. Any may be empty, but a certificate and its key go together.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string ca;
};

// The same three, as PEM text.
struct TlsMaterial {
  std::string certificate;
  std::string key;
  std::string ca;

  friend bool operator==(const TlsMaterial&, const TlsMaterial&) = default;
};

// INVALID_ARGUMENT if a file cannot be read or parsed, or the key is not the certificate's, as in
// the middle of a renewal.
absl::StatusOr<TlsMaterial> LoadTls(const TlsFiles& files);

}  // namespace rollcall
