#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace rollcall {

// The paths of a client's or server's TLS files. Any may be empty, but a certificate and its key
// must be given together.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string ca;
};

// The contents of those files, as PEM text.
struct TlsMaterial {
  std::string certificate;
  std::string key;
  std::string ca;

  friend bool operator==(const TlsMaterial&, const TlsMaterial&) = default;
};

// INVALID_ARGUMENT if a file cannot be read or parsed, or the key does not match the certificate,
// as can happen during a renewal.
absl::StatusOr<TlsMaterial> LoadTls(const TlsFiles& files);

}  // namespace rollcall
