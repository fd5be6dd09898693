#include "services/server/dashboard/overview.h"

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "services/common/proto_json.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

using Pool = FleetSnapshot::Pool;

constexpr size_t kPoolsPerPage = 50;
constexpr size_t kMaxSourcesShown = 8;

bool HasReason(const v1::Verdict& verdict, const Code& code) {
  return absl::c_any_of(verdict.reasons(),
                        [&code](const v1::Reason& r) { return r.code() == code.name; });
}

// Lower is more urgent.
int Urgency(const v1::Verdict& verdict) {
  if (verdict.state() == v1::STALLED) return 0;
  if (verdict.state() == v1::UNKNOWN) return 1;
  if (verdict.counts().failed() > 0 || HasReason(verdict, codes::kMachineSlow) ||
      verdict.lag().blocks_control_plane())
    return 2;
  if (verdict.state() == v1::HELD) return 3;
  if (verdict.state() == v1::PROGRESSING) return 4;
  return verdict.has_lag() ? 5 : 6;
}

int64_t BlockedSince(const v1::Verdict& verdict) {
  const bool has_since =
      verdict.state() != v1::READY && !verdict.reasons().empty() && verdict.reasons(0).has_since();
  return has_since ? verdict.reasons(0).since().seconds() : INT64_MAX;
}

auto ClusterOf(const v1::ObjectRef& object) {
  using Text = absl::string_view;
  return std::tuple<Text, Text, Text, Text>(object.source(),
                                            object.cluster().empty() ? Text() : object.namespace_(),
                                            object.location(), object.cluster());
}

// A cluster's state includes that of its worst pool, so by default a cluster is shown only if its
// state is worse than all of its pools'.
std::vector<const Pool*> PoolsToShow(const FleetSnapshot& snapshot, const std::string& show) {
  absl::flat_hash_map<decltype(ClusterOf({})), v1::State> worst;
  for (const Pool& pool : snapshot.pools) {
    if (pool.is_cluster) continue;
    v1::State& state = worst[ClusterOf(pool.verdict().object())];
    state = std::max(state, pool.verdict().state());
  }
  std::vector<const Pool*> shown;
  for (const Pool& pool : snapshot.pools) {
    const v1::Verdict& verdict = pool.verdict();
    bool wanted = !pool.is_cluster || verdict.state() > worst[ClusterOf(verdict.object())];
    if (show == "clusters") wanted = pool.is_cluster;
    if (show == "lagging") wanted = !pool.is_cluster && verdict.has_lag();
    if (wanted) shown.push_back(&pool);
  }
  return shown;
}

// `names` has every source. `first` has a few, starting with the one that has been silent longest.
std::string SourcesAsJson(std::vector<FleetSnapshot::Source> sources) {
  const size_t total_count = sources.size();
  const auto silent =
      absl::c_count_if(sources, [](const FleetSnapshot::Source& s) { return !s.fresh; });
  const std::string names =
      absl::StrJoin(sources, ",", [](std::string* out, const FleetSnapshot::Source& source) {
        out->append(JsonQuote(source.name));
      });
  absl::c_stable_sort(sources, [](const FleetSnapshot::Source& a, const FleetSnapshot::Source& b) {
    return (a.fresh ? absl::InfiniteFuture() : a.last_heard) <
           (b.fresh ? absl::InfiniteFuture() : b.last_heard);
  });
  sources.resize(std::min(total_count, kMaxSourcesShown));
  const auto print = [](std::string* out, const FleetSnapshot::Source& source) {
    absl::StrAppendFormat(out, R"({"name":%s,"fresh":%s,"lastHeard":%s})", JsonQuote(source.name),
                          source.fresh ? "true" : "false", ToJson(ToProto(source.last_heard)));
  };
  return absl::StrFormat(R"({"count":%d,"silent":%d,"names":[%s],"first":[%s]})", total_count,
                         silent, names, absl::StrJoin(sources, ",", print));
}

}  // namespace

std::string Overview(const FleetSnapshot& snapshot, const PoolSearch& search,
                     const WebRequest& request) {
  const std::string source = request.Parameter("source");
  const std::string state = request.Parameter("state");
  std::map<std::string, int> totals;
  std::vector<std::tuple<int, int64_t, const Pool*>> matches;
  for (const Pool* pool : PoolsToShow(snapshot, request.Parameter("show"))) {
    const v1::Verdict& verdict = pool->verdict();
    if (!MatchesGlob(source, verdict.object().source()) || !search.Matches(verdict)) continue;
    const std::string& name = v1::State_Name(verdict.state());
    ++totals[name];
    if (state.empty() || state == name)
      matches.emplace_back(Urgency(verdict), BlockedSince(verdict), pool);
  }
  absl::c_sort(matches);

  const size_t pages = std::max<size_t>(1, (matches.size() + kPoolsPerPage - 1) / kPoolsPerPage);
  size_t page = 0;
  page =
      absl::SimpleAtoi(request.Parameter("page"), &page) ? std::clamp<size_t>(page, 1, pages) : 1;
  std::vector<std::string> pools;
  for (size_t i = (page - 1) * kPoolsPerPage; i < matches.size() && pools.size() < kPoolsPerPage;
       ++i)
    pools.push_back(ToJson(std::get<const Pool*>(matches[i])->verdict()));
  const auto print = [](std::string* out, const auto& total) {
    absl::StrAppend(out, JsonQuote(total.first), ":", total.second);
  };
  return absl::StrFormat(
      R"({"time":%s,"totals":{%s},"matches":%d,"page":%d,"pages":%d,"pools":[%s],"sources":%s})",
      ToJson(ToProto(snapshot.time)), absl::StrJoin(totals, ",", print), matches.size(), page,
      pages, absl::StrJoin(pools, ","), SourcesAsJson(snapshot.sources));
}

}  // namespace rollcall
