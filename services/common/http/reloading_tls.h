#pragma once

#include <absl/synchronization/mutex.h>

#include "services/common/tls_files.h"

namespace rollcall {

// A server's TLS files, reread on each use. While they are invalid or do not match each other, the
// last valid set stays in use. Thread-safe.
class ReloadingTls {
 public:
  ReloadingTls(TlsFiles files, TlsMaterial first)
      : files_(std::move(files)), material_(std::move(first)) {}

  TlsMaterial Current();

 private:
  const TlsFiles files_;
  absl::Mutex mutex_;
  TlsMaterial material_ ABSL_GUARDED_BY(mutex_);
  absl::Status problem_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
