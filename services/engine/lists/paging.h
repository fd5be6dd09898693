#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "rollcall/v1/record.pb.h"

namespace rollcall {

// Validates a requested page size, and applies the default and the maximum.
absl::StatusOr<int> PageSize(int requested);

// A pool's sort key in lists. It uses only immutable fields.
std::string PositionOf(const std::string& source, const v1::Record& record);

// A page token encodes `text`, and can be decoded only with the same `purpose`.
std::string EncodeToken(absl::string_view purpose, absl::string_view text);
absl::StatusOr<std::string> DecodeToken(absl::string_view purpose, absl::string_view token);

}  // namespace rollcall
