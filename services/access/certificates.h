#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

namespace rollcall {

// One side's TLS files. Any may be empty, but a certificate and its key go together.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authorities;
};

// The same three, as PEM text.
struct TlsMaterial {
  std::string certificate;
  std::string key;
  std::string authorities;

  friend bool operator==(const TlsMaterial&, const TlsMaterial&) = default;
};

// INVALID_ARGUMENT if a file cannot be read or parsed, or the key is not the certificate's, as in
// the middle of a renewal.
absl::StatusOr<TlsMaterial> LoadTls(const TlsFiles& files);

// A server's files, read again at each use. While they do not make a whole, the last that did stay
// in use. Any thread may call it.
class RenewedTls {
 public:
  RenewedTls(TlsFiles files, TlsMaterial first)
      : files_(std::move(files)), material_(std::move(first)) {}

  TlsMaterial Current();

 private:
  const TlsFiles files_;
  absl::Mutex mutex_;
  TlsMaterial material_ ABSL_GUARDED_BY(mutex_);
  absl::Status problem_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
