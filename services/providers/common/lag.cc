#include "services/providers/common/lag.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"

namespace rollcall {
namespace {

constexpr int kMaxCatchUps = 5;

void EndLag(absl::Time now, LagState& state) {
  if (state.since() != 0) {
    v1::CatchUp& ended = *state.add_catch_ups();
    *ended.mutable_since() = ToProto(absl::FromUnixMillis(state.since()));
    *ended.mutable_until() = ToProto(now);
    ended.set_at_least(state.at_least());
    if (state.catch_ups_size() > kMaxCatchUps) state.mutable_catch_ups()->DeleteSubrange(0, 1);
  }
  state.clear_since();
  state.clear_at_least();
  state.clear_version();
  state.clear_minors();
  state.clear_minors_since();
  state.set_level(true);
}

void ContinueLag(const LagEvidence& evidence, absl::Time now, LagState& state) {
  const bool begins = state.since() == 0;
  if (begins) {
    state.set_since(absl::ToUnixMillis(now));
    state.set_at_least(!state.level());
  }
  state.clear_level();
  // The provider's start time can correct an estimate or a polling delay, but only by moving the
  // start earlier. It never restarts a lag.
  const bool may_backdate = state.at_least() || (begins && evidence.exact);
  const absl::Time last_caught_up = state.catch_ups().empty()
                                        ? absl::InfinitePast()
                                        : FromProto(state.catch_ups().rbegin()->until());
  if (may_backdate && evidence.since && *evidence.since > last_caught_up &&
      absl::ToUnixMillis(*evidence.since) <= state.since()) {
    state.set_since(absl::ToUnixMillis(*evidence.since));
    state.set_at_least(!evidence.exact);
  }
}

v1::Lag MeasureLag(const LagState& state, const std::string& control_plane, int max_skew) {
  v1::Lag lag;
  lag.set_pool_version(state.version());
  lag.set_control_plane_version(control_plane);
  *lag.mutable_since() = ToProto(absl::FromUnixMillis(state.since()));
  lag.set_at_least(state.at_least());
  *lag.mutable_earlier() = state.catch_ups();
  std::vector<int64_t> behind = Version::Parse(state.version()).value_or(Version()).numbers;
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
  for (const std::string& version : findings.versions.reported) consider(version);
  return std::string(oldest);
}

void ObserveLag(View& view, const Object& pool, const LagEvidence& evidence, Findings& findings) {
  const std::string& control_plane = findings.versions.control_plane;
  const std::string oldest = OldestVersion(evidence.pool_version, findings);
  findings.versions.max_skew = evidence.max_skew;
  if (!Version::Parse(control_plane) || !Version::Parse(oldest)) {
    findings.lag_unknown = findings.counts.total() > 0;
    return;
  }
  LagState& state = findings.lag_state.emplace(view.PoolStateOf(pool).lag());
  if (OlderVersion(oldest, control_plane)) {
    state.set_version(oldest);
  } else if (state.since() == 0 || !evidence.catching_up) {
    return EndLag(view.now(), state);
  }
  ContinueLag(evidence, view.now(), state);

  v1::Lag& lag = findings.lag.emplace(MeasureLag(state, control_plane, evidence.max_skew));
  if (state.has_minors() && state.minors() != lag.minors())
    state.set_minors_since(absl::ToUnixMillis(view.now()));
  state.set_minors(lag.minors());
  if (state.minors_since() != 0)
    *lag.mutable_minors_since() = ToProto(absl::FromUnixMillis(state.minors_since()));
  if (!lag.blocks_control_plane()) return;
  findings
      .Add(codes::kVersionSkew,
           absl::StrCat(ShortName(pool.record()), " is ", FormatLagSize(lag), " behind, which ",
                        lag.minors() > evidence.max_skew
                            ? "is not supported"
                            : "blocks the control plane's next minor upgrade"))
      .About(pool.record());
}

std::string FormatLagSize(const v1::Lag& lag) {
  if (lag.size() == v1::Lag::MINOR) return Pluralize(lag.minors(), "minor version");
  return lag.size() == v1::Lag::PATCH ? "a patch" : "a build";
}

std::string FormatEarlierCatchUps(const v1::Lag& lag) {
  std::vector<absl::Duration> durations;
  for (const v1::CatchUp& earlier : lag.earlier()) {
    if (!earlier.at_least())
      durations.push_back(FromProto(earlier.until()) - FromProto(earlier.since()));
  }
  if (durations.empty()) return "";
  const std::string shortest =
      FormatRoundedDuration(*std::min_element(durations.begin(), durations.end()));
  const std::string longest =
      FormatRoundedDuration(*std::max_element(durations.begin(), durations.end()));
  return absl::StrCat(
      "the last ",
      durations.size() == 1 ? "catch-up" : Pluralize(std::ssize(durations), "catch-up"), " took ",
      shortest, shortest == longest ? "" : " to " + longest);
}

}  // namespace rollcall
