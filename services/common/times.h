#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace google::protobuf {
class Duration;
class Timestamp;
}  // namespace google::protobuf

namespace rollcall {

std::optional<absl::Time> ParseRfc3339(absl::string_view text);

// "90s", "1h30m", "2d". Never negative.
absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text);

// An RFC 3339 time, a date (UTC), or a time before `now`: "2h", "2h ago".
absl::StatusOr<absl::Time> ParseTimeOrAge(absl::string_view text, absl::Time now);

// "45 s", "9 min", "2 h 10 min", "3 days": rounded down for display.
std::string FormatRoundedDuration(absl::Duration duration);

// "2026-03-01T16:00:00Z".
std::string FormatUtc(absl::Time time);

// Times outside the years 1 to 9999, which Timestamp cannot hold, are clamped.
google::protobuf::Timestamp ToProto(absl::Time time);
google::protobuf::Duration ToProto(absl::Duration duration);
absl::Time FromProto(const google::protobuf::Timestamp& time);
absl::Duration FromProto(const google::protobuf::Duration& duration);

// For the fields of records, which count seconds since 1970 and use 0 for "unknown".
std::optional<absl::Time> TimeIfKnown(int64_t seconds);

}  // namespace rollcall
