#include "services/providers/common/lag.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"

namespace rollcall {
namespace {

constexpr int kCatchUpsKept = 5;

void EndLag(absl::Time now, LagState& memory) {
  if (memory.since() != 0) {
    v1::CatchUp& ended = *memory.add_catch_ups();
    *ended.mutable_since() = ToProto(absl::FromUnixMillis(memory.since()));
    *ended.mutable_until() = ToProto(now);
    ended.set_at_least(memory.at_least());
    if (memory.catch_ups_size() > kCatchUpsKept) memory.mutable_catch_ups()->DeleteSubrange(0, 1);
  }
  memory.clear_since();
  memory.clear_at_least();
  memory.clear_version();
  memory.set_level(true);
}

void ContinueLag(const LagEvidence& evidence, absl::Time now, LagState& memory) {
  const bool begins = memory.since() == 0;
  if (begins) {
    memory.set_since(absl::ToUnixMillis(now));
    memory.set_at_least(!memory.level());
  }
  memory.clear_level();
  // The provider's records improve on a guess, and on the delay of a poll, but never restart a
  // clock.
  const bool may_improve = memory.at_least() || (begins && evidence.exact);
  const absl::Time last_level = memory.catch_ups().empty()
                                    ? absl::InfinitePast()
                                    : FromProto(memory.catch_ups().rbegin()->until());
  if (may_improve && evidence.since && *evidence.since > last_level &&
      absl::ToUnixMillis(*evidence.since) <= memory.since()) {
    memory.set_since(absl::ToUnixMillis(*evidence.since));
    memory.set_at_least(!evidence.exact);
  }
}

v1::Lag Measure(const LagState& memory, const std::string& control_plane, int max_skew) {
  v1::Lag lag;
  lag.set_pool_version(memory.version());
  lag.set_control_plane_version(control_plane);
  *lag.mutable_since() = ToProto(absl::FromUnixMillis(memory.since()));
  lag.set_at_least(memory.at_least());
  *lag.mutable_earlier() = memory.catch_ups();
  std::vector<int64_t> behind = Version::Parse(memory.version()).value_or(Version()).numbers;
  std::vector<int64_t> ahead = Version::Parse(control_plane).value_or(Version()).numbers;
  behind.resize(3);
  ahead.resize(3);
  if (behind[0] != ahead[0] || behind[1] != ahead[1]) {
    lag.set_size(v1::Lag::MINOR);
    lag.set_minors(static_cast<int32_t>(std::clamp<int64_t>(ahead[1] - behind[1], 1, 1000)));
  } else {
    lag.set_size(behind[2] != ahead[2] ? v1::Lag::PATCH : v1::Lag::BUILD);
  }
  lag.set_blocks_control_plane(lag.minors() >= max_skew);
  return lag;
}

}  // namespace

std::string OldestVersion(const std::string& pool_version, const Findings& findings) {
  absl::string_view oldest = pool_version;
  const auto consider = [&oldest](absl::string_view version) {
    if (oldest.empty() || OlderVersion(version, oldest)) oldest = version;
  };
  for (const MachineFinding& machine : findings.machines) consider(machine.version);
  for (const std::string& version : findings.reported_versions) consider(version);
  return std::string(oldest);
}

void ObserveLag(View& view, const Object& pool, const LagEvidence& evidence, Findings& findings) {
  const std::string& control_plane = findings.control_plane_version;
  const std::string oldest = OldestVersion(evidence.pool_version, findings);
  if (!Version::Parse(control_plane) || !Version::Parse(oldest)) return;
  LagState& memory = findings.lag_state.emplace(view.PoolStateOf(pool).lag());
  if (OlderVersion(oldest, control_plane)) {
    memory.set_version(oldest);
  } else if (memory.since() == 0 || !evidence.catching_up) {
    return EndLag(view.now(), memory);
  }
  ContinueLag(evidence, view.now(), memory);

  const v1::Lag& lag = findings.lag.emplace(Measure(memory, control_plane, evidence.max_skew));
  if (!lag.blocks_control_plane()) return;
  findings
      .Add(codes::kVersionSkew,
           absl::StrCat(ShortName(pool.record()), " is ", SizeOf(lag), " behind, which ",
                        lag.minors() > evidence.max_skew
                            ? "is not supported"
                            : "stands in the way of the control plane's next minor upgrade"))
      .About(pool.record());
}

std::string SizeOf(const v1::Lag& lag) {
  if (lag.size() == v1::Lag::MINOR) return Pluralize(lag.minors(), "minor version");
  return lag.size() == v1::Lag::PATCH ? "a patch" : "a build";
}

std::string EarlierCatchUps(const v1::Lag& lag) {
  std::vector<absl::Duration> lengths;
  for (const v1::CatchUp& earlier : lag.earlier()) {
    if (!earlier.at_least())
      lengths.push_back(FromProto(earlier.until()) - FromProto(earlier.since()));
  }
  if (lengths.empty()) return "";
  const std::string shortest =
      FormatRoundedDuration(*std::min_element(lengths.begin(), lengths.end()));
  const std::string longest =
      FormatRoundedDuration(*std::max_element(lengths.begin(), lengths.end()));
  return absl::StrCat("the last ",
                      lengths.size() == 1 ? "catch-up" : Pluralize(std::ssize(lengths), "catch-up"),
                      " took ", shortest, shortest == longest ? "" : " to " + longest);
}

}  // namespace rollcall
