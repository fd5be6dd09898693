#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace rollcall {

// The maximum size of a file, both before and after decompression.
inline constexpr size_t kMaxFileBytes = size_t{1} << 30U;

// The contents of `path`, or of standard input for "-", as UTF-8. Decompresses gzip, converts
// UTF-16 and strips a byte-order mark. Errors are INVALID_ARGUMENT, and do not include the path.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

// The same, for contents that are already in memory.
absl::StatusOr<std::string> DecodeText(std::string bytes);

// The error for a failed write to `path`, from its errno. RESOURCE_EXHAUSTED if there is no space,
// UNAVAILABLE for an I/O error, and otherwise INVALID_ARGUMENT, since the path is then at fault.
absl::Status WriteError(absl::string_view path, int error_number);

// The value of an environment variable; empty if it is not set.
std::string Environment(const char* name);

}  // namespace rollcall
