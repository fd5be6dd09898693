#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "rollcall/v1/record.pb.h"

namespace rollcall {

// How many items a page may have.
absl::StatusOr<int> PageSize(int requested);

// A pool's place in lists. It is made of what never changes.
std::string PositionOf(const std::string& source, const v1::Record& record);

// A page token is text that only `purpose` accepts.
std::string EncodeToken(absl::string_view purpose, absl::string_view text);
absl::StatusOr<std::string> DecodeToken(absl::string_view purpose, absl::string_view token);

}  // namespace rollcall
