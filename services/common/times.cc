#include "services/common/times.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/timestamp.pb.h>

#include "services/common/status_macros.h"

namespace rollcall {

std::optional<absl::Time> ParseRfc3339(absl::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) return std::nullopt;
  if (time == absl::InfinitePast() || time == absl::InfiniteFuture()) return std::nullopt;
  return time;
}

absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text) {
  const auto invalid = [text] {
    return InvalidArgument("'", text, "' is not a duration; write it like 90s, 20m, 1h30m or 2d");
  };
  absl::string_view rest = text;
  uint32_t days = 0;
  if (const size_t unit = rest.find('d'); unit != absl::string_view::npos) {
    if (!absl::SimpleAtoi(rest.substr(0, unit), &days)) return invalid();
    rest = unit + 1 == rest.size() ? "0" : rest.substr(unit + 1);
  }
  absl::Duration duration;
  if (!absl::ParseDuration(rest, &duration) || duration < absl::ZeroDuration()) return invalid();
  duration += absl::Hours(24) * days;
  if (duration > absl::Hours(24) * 36500) return InvalidArgument("'", text, "' is over 100 years");
  return duration;
}

absl::StatusOr<absl::Time> ParseTimeOrAge(absl::string_view text, absl::Time now) {
  if (const auto time = ParseRfc3339(text)) return *time;
  if (const auto midnight = ParseRfc3339(absl::StrCat(text, "T00:00:00Z"))) return *midnight;
  if (const auto ago = ParseDuration(absl::StripSuffix(text, " ago")); ago.ok()) return now - *ago;
  return InvalidArgument("'", text,
                         "' is not a time; write it like 2026-03-01T16:00:00Z or '2h ago'");
}

std::string FormatRoundedDuration(absl::Duration duration) {
  const int64_t seconds = std::max<int64_t>(0, absl::ToInt64Seconds(duration));
  const int64_t minutes = seconds / 60;
  const int64_t hours = minutes / 60;
  const auto remainder = [](int64_t amount, absl::string_view unit) {
    return amount == 0 ? std::string() : absl::StrCat(" ", amount, " ", unit);
  };
  if (seconds < 120) return absl::StrCat(seconds, " s");
  if (hours < 1) return absl::StrCat(minutes, " min");
  if (hours < 48) return absl::StrCat(hours, " h", remainder(minutes % 60, "min"));
  return absl::StrCat(hours / 24, " days", hours < 240 ? remainder(hours % 24, "h") : "");
}

std::string FormatUtc(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

google::protobuf::Timestamp ToProto(absl::Time time) {
  time = std::clamp(time, absl::FromUnixSeconds(-62135596800), absl::FromUnixSeconds(253402300799));
  const int64_t seconds = absl::ToUnixSeconds(time);
  const int64_t millis = absl::ToInt64Milliseconds(time - absl::FromUnixSeconds(seconds));
  google::protobuf::Timestamp result;
  result.set_seconds(seconds);
  result.set_nanos(static_cast<int32_t>(millis * 1'000'000));
  return result;
}

google::protobuf::Duration ToProto(absl::Duration duration) {
  google::protobuf::Duration result;
  result.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &duration));
  result.set_nanos(static_cast<int32_t>(absl::ToInt64Milliseconds(duration) * 1'000'000));
  return result;
}

absl::Time FromProto(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

absl::Duration FromProto(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

std::optional<absl::Time> TimeIfKnown(int64_t seconds) {
  if (seconds == 0) return std::nullopt;
  return absl::FromUnixSeconds(seconds);
}

}  // namespace rollcall
