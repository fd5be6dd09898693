#include "services/server/history/rollouts.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/clusters/members.h"
#include "services/engine/rollouts/losses.h"
#include "services/engine/rollouts/tracking.h"
#include "services/server/history/cluster_directory.h"
#include "services/server/history/lookup.h"
#include "services/server/history/timeline.h"

namespace rollcall {
namespace {

using Cursor = Store::RolloutCursor;

// These limits keep one page from blocking other readers or exceeding the maximum message size.
constexpr int kMaxSkipped = 20'000;
constexpr int kMaxLanesPerPage = 5'000;

std::string ToToken(Cursor cursor) {
  return EncodeToken("rollouts", absl::StrCat(cursor.start, "/", cursor.tiebreaker));
}

absl::StatusOr<Cursor> FromToken(const std::string& token) {
  ASSIGN_OR_RETURN(const std::string text, DecodeToken("rollouts", token));
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, '/');
  Cursor cursor;
  if (text.empty() || (absl::SimpleAtoi(parts.first, &cursor.start) &&
                       absl::SimpleAtoi(parts.second, &cursor.tiebreaker)))
    return cursor;
  return InvalidArgument("the page token is invalid; start again without it");
}

bool IsCluster(const v1::Record& record) {
  return record.category() == v1::Record::CATEGORY_CLUSTER;
}

// If the source is the cluster itself, the cluster's record has no cluster name or namespace.
bool ClusterContains(const KnownObject& cluster, const KnownObject& pool) {
  return IsCluster(cluster.record) && !IsCluster(pool.record) && cluster.source == pool.source &&
         cluster.record.cluster() == pool.record.cluster() &&
         cluster.record.location() == pool.record.location() &&
         (cluster.record.namespace_().empty() ||
          cluster.record.namespace_() == pool.record.namespace_());
}

absl::StatusOr<std::vector<KnownObject>> PoolsOfFleetClusters(
    const HistoryReader& history_reader, const std::vector<KnownObject>& clusters) {
  ASSIGN_OR_RETURN(const std::vector<KnownObject> all, history_reader.store.FindObjects("", ""));
  std::set<ClusterPlace> places;
  for (const KnownObject& cluster : clusters) {
    for (ClusterPlace& place : PlacesOf(cluster)) places.insert(std::move(place));
  }
  // The fleet clusters have no rollouts of their own, but keep the list from being empty.
  std::vector<KnownObject> pools = clusters;
  absl::c_copy_if(all, std::back_inserter(pools), [&](const KnownObject& pool) {
    return IsPool(pool.record) && places.contains(PlaceOf(RefTo(pool.source, pool.record)));
  });
  return pools;
}

absl::Status AddTimeline(const HistoryReader& history_reader, const KnownObject& pool,
                         int max_machines, v1::Rollout& rollout) {
  TimelineQuery query{.start = FromProto(rollout.start_time()), .max_machines = max_machines};
  query.end = std::max(query.start, rollout.has_end_time() ? FromProto(rollout.end_time())
                                                           : history_reader.clock.Now());
  // An evaluation at the instant it ended belongs to the next rollout.
  if (rollout.outcome() == v1::Rollout::SUPERSEDED)
    query.end = std::max(query.start, query.end - absl::Milliseconds(1));
  if (rollout.has_usual_arrival()) query.median_arrival = FromProto(rollout.usual_arrival());
  if (rollout.has_usual_departure()) query.median_departure = FromProto(rollout.usual_departure());
  std::shared_ptr<const PoolEntry> last;
  ASSIGN_OR_RETURN(*rollout.mutable_timeline(),
                   ReadTimeline(history_reader.store, pool, query, &last));
  if (rollout.has_end_time() || last == nullptr) return absl::OkStatus();
  UpdateRunningRollout(*last, query.end, rollout);
  const v1::Verdict& verdict = *rollout.mutable_verdict() = last->verdict();
  if (verdict.counts().desired() > 0) rollout.set_to_size(verdict.counts().desired());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<KnownObject>> PoolsOf(const HistoryReader& history_reader,
                                                 const v1::Target& target,
                                                 const AccessScope& access) {
  if (target.kind().empty()) {
    RETURN_IF_ERROR(access.Check(target.source(), target.namespace_()));
    if (!target.name().empty() || !target.selector().empty())
      return InvalidArgument("a name or a selector needs a kind");
    return std::vector<KnownObject>();
  }
  ASSIGN_OR_RETURN(const std::vector<KnownObject> roots, FindRoots(history_reader, target, access));
  if (IsFleetCluster(roots[0].record)) return PoolsOfFleetClusters(history_reader, roots);
  if (absl::c_none_of(roots, [](const KnownObject& root) { return IsPool(root.record); }))
    return CheckIsPool(roots[0].record);
  std::vector<KnownObject> pools = roots;
  if (absl::c_none_of(roots, [](const KnownObject& root) { return IsCluster(root.record); }))
    return pools;
  ASSIGN_OR_RETURN(std::vector<KnownObject> all, history_reader.store.FindObjects("", ""));
  for (KnownObject& pool : all) {
    if (absl::c_any_of(roots,
                       [&pool](const KnownObject& root) { return ClusterContains(root, pool); }))
      pools.push_back(std::move(pool));
  }
  return pools;
}

void UpdateRunningRollout(const PoolEntry& last, absl::Time now, v1::Rollout& rollout) {
  const RolloutState& state = last.memory().rollout();
  if (RolloutId(state.progress().rollout()) != RolloutId(rollout)) return;
  const v1::Rollout current = WithLosses(state, now, /*finished=*/false);
  *rollout.mutable_losses() = current.losses();
  *rollout.mutable_stages() = current.stages();
  if (current.has_unobserved()) *rollout.mutable_unobserved() = current.unobserved();
}

absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(const HistoryReader& history_reader,
                                                      const v1::ListRolloutsRequest& request,
                                                      const AccessScope& access) {
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const int max_machines, PageSize(request.most_machines()));
  ASSIGN_OR_RETURN(Cursor cursor, FromToken(request.page_token()));
  ASSIGN_OR_RETURN(const std::vector<KnownObject> pools,
                   PoolsOf(history_reader, request.target(), access));
  const absl::Time since = request.has_since() ? FromProto(request.since()) : absl::InfinitePast();
  if (request.has_until() && request.page_token().empty())
    cursor.start = absl::ToUnixMillis(FromProto(request.until()));

  const auto is_wanted = [&](const LogEntry& entry) {
    const v1::Rollout& rollout = entry.pool_entry->rollout();
    if (!access.Allows(entry.source, *entry.record)) return false;
    if (!request.id().empty() && request.id() != RolloutId(rollout)) return false;
    // Otherwise each rollout of a pool would be listed again as its cluster's.
    if (IsCluster(*entry.record) && (pools.empty() || rollout.kind() < v1::Rollout::UPGRADE))
      return false;
    return !pools.empty() || IsWithinTarget(request.target(), rollout.object());
  };

  v1::ListRolloutsResponse response;
  *response.mutable_time() = ToProto(history_reader.clock.Now());
  std::vector<std::pair<Cursor, LogEntry>> found;
  int skipped = 0;
  RETURN_IF_ERROR(history_reader.store.ReadRollouts(
      pools, cursor, since, [&](Cursor next, const LogEntry& entry) {
        const bool wanted = is_wanted(entry);
        if (wanted ? std::ssize(found) == size : ++skipped > kMaxSkipped) {
          response.set_next_page_token(ToToken(cursor));
          return false;
        }
        if (wanted) found.emplace_back(next, entry);
        cursor = next;
        return true;
      }));

  int lanes = 0;
  for (const auto& [last, entry] : found) {
    v1::Rollout& rollout = *response.add_rollouts() = entry.pool_entry->rollout();
    rollout.set_id(RolloutId(rollout));
    RETURN_IF_ERROR(
        AddTimeline(history_reader, {entry.source, *entry.record}, max_machines, rollout));
    lanes += rollout.timeline().machines_size();
    if (lanes < kMaxLanesPerPage) continue;
    response.set_next_page_token(ToToken(last));
    break;
  }
  return response;
}

}  // namespace rollcall
