// Implements GetVerdict, ListPools and ListFleetClusters for a time in the past.

#include <set>

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/lists/cluster_list.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/engine/verdicts/evaluate.h"
#include "services/server/history/lookup.h"

namespace rollcall {
namespace {

struct PoolAtTime {
  std::shared_ptr<const v1::Record> record;  // Null if the pool did not exist.
  std::shared_ptr<const PoolEntry> pool_entry;
  MachineMap machines;
  std::optional<LogEntry> gap;

  bool HasVerdict() const { return record != nullptr && pool_entry != nullptr; }
};

absl::StatusOr<PoolAtTime> ReadPoolAt(const Store& store, const KnownObject& pool,
                                      absl::Time time) {
  PoolAtTime stored;
  RETURN_IF_ERROR(store.ReadPool(pool, time, time, [&stored](LogEntry entry) {
    if (entry.IsDelta()) stored.record = entry.IsDeletion() ? nullptr : entry.record;
    if (entry.type == LogEntry::Type::kVerdict) stored.pool_entry = entry.pool_entry;
    if (entry.type == LogEntry::Type::kMachineList)
      ApplyMachineListDelta(entry.pool_entry->roster(), stored.machines);
    if (entry.type == LogEntry::Type::kGap) stored.gap = std::move(entry);
  }));
  return stored;
}

absl::StatusOr<absl::Time> ParsePastTime(const HistoryReader& history_reader,
                                         const google::protobuf::Timestamp& at) {
  // The caller's "now" may be a little ahead of the service's.
  const absl::Time time = FromProto(at);
  const absl::Time now = history_reader.clock.Now();
  if (time <= now + absl::Seconds(5)) return time;
  return InvalidArgument(FormatUtc(time), " is in the future: the data ends at ", FormatUtc(now));
}

absl::Status CheckNoRequirements(const v1::Requirements& given) {
  v1::Requirements remaining = given;
  if (remaining.goal() == v1::Requirements::GOAL_READY) remaining.clear_goal();
  if (remaining.ByteSizeLong() == 0) return absl::OkStatus();
  return InvalidArgument(
      "a past verdict is read from the history, so it takes no requirements; 'rollcall waits' "
      "shows each wait's requirements and result");
}

v1::Verdict NotFoundVerdict(const Matcher& matcher, absl::Time time) {
  Findings findings;
  findings
      .Add(codes::kNotFound,
           absl::StrCat("no verdict on ", FullName(matcher.AsRef()), " had been stored by ",
                        FormatUtc(time), ", or it had been deleted"))
      .Hint("'rollcall history' shows when it existed");
  return MakeVerdict(matcher.AsRef(), findings);
}

void ReportGap(const LogEntry& gap, Findings& findings) {
  findings.Add(
      codes::kNotObserved,
      absl::StrCat(
          "source ", gap.source, " was not observed from ", FormatUtc(gap.gap_since),
          gap.observed == absl::InfiniteFuture() ? " on" : " to " + FormatUtc(gap.observed)));
}

struct PastQuery {
  v1::GetVerdictResponse response;
  Findings overall;
  std::set<std::pair<std::string, std::string>> reported;  // By source and uid.
  size_t reads = 0;
};

absl::Status AddVerdicts(const HistoryReader& history_reader, const v1::Target& target,
                         const AccessScope& access, absl::Time time, PastQuery& query) {
  auto& [response, overall, reported, reads] = query;
  RETURN_IF_ERROR(CheckNoRequirements(target.requirements()));
  ASSIGN_OR_RETURN(const Matcher matcher, Matcher::Parse(target, history_reader.providers));
  ASSIGN_OR_RETURN(std::vector<KnownObject> pools, FindCandidates(history_reader, matcher, access));
  absl::c_sort(pools, [](const KnownObject& a, const KnownObject& b) {
    return PositionOf(a.source, a.record) < PositionOf(b.source, b.record);
  });
  if (!pools.empty() &&
      absl::c_none_of(pools, [](const KnownObject& o) { return HasStoredVerdict(o.record); }))
    return CheckIsPool(pools[0].record);
  // Every reader of history shares one thread.
  constexpr size_t kMaxReads = 20'000;
  if ((reads += pools.size()) > std::max(kMaxReads, pools.size()))
    return InvalidArgument("the targets match over 20,000 pools together; use fewer targets");
  std::vector<v1::ObjectRef> found;
  for (const KnownObject& pool : pools) {
    ASSIGN_OR_RETURN(PoolAtTime stored, ReadPoolAt(history_reader.store, pool, time));
    if (!stored.HasVerdict() || !Matches(matcher, pool.source, *stored.record, access)) continue;
    if (stored.pool_entry->verdict().listed_elsewhere() && target.name().empty()) continue;
    found.push_back(stored.pool_entry->verdict().object());
    if (!reported.emplace(pool.source, pool.record.uid()).second) continue;
    v1::Verdict& verdict = *response.add_verdicts() = stored.pool_entry->verdict();
    for (auto& [key, machine] : stored.machines) *verdict.add_machines() = std::move(machine);
    SortMachines(verdict);
    if (stored.gap) ReportGap(*stored.gap, overall);
  }
  if (found.empty()) *response.add_verdicts() = NotFoundVerdict(matcher, time);
  return CheckUnambiguous(target, found);
}

}  // namespace

absl::StatusOr<v1::GetVerdictResponse> GetVerdictAt(const HistoryReader& history_reader,
                                                    const v1::GetVerdictRequest& request,
                                                    const AccessScope& access) {
  ASSIGN_OR_RETURN(const Query parsed, Query::Parse(request.targets(), request.requirements(),
                                                    history_reader.providers, access));
  RETURN_IF_ERROR(CheckNoRequirements(request.requirements()));
  ASSIGN_OR_RETURN(const absl::Time time, ParsePastTime(history_reader, request.at()));
  PastQuery query;
  for (const Query::Part& part : parsed.parts)
    RETURN_IF_ERROR(AddVerdicts(history_reader, part.matcher.target, access, time, query));
  v1::GetVerdictResponse response = std::move(query.response);
  *response.mutable_time() = ToProto(time);
  for (v1::Reason& reason : query.overall.Reasons("")) *response.add_reasons() = std::move(reason);
  for (const v1::Verdict& verdict : response.verdicts())
    response.set_state(std::max(response.state(), verdict.state()));
  return response;
}

absl::StatusOr<v1::ListPoolsResponse> ListPoolsAt(const HistoryReader& history_reader,
                                                  const v1::ListPoolsRequest& request,
                                                  const AccessScope& access) {
  ASSIGN_OR_RETURN(const PoolFilter filter, PoolFilter::Parse(request.filter(), access));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string last, DecodeToken("pools", request.page_token()));
  ASSIGN_OR_RETURN(const absl::Time time, ParsePastTime(history_reader, request.at()));
  ASSIGN_OR_RETURN(const std::vector<KnownObject> known, history_reader.store.FindObjects("", ""));
  v1::Target bounds;
  bounds.set_source(request.filter().source());
  bounds.set_namespace_(request.filter().namespace_());
  std::map<std::string, KnownObject> pools;
  for (const KnownObject& pool : known) {
    if (IsPool(pool.record) && access.Allows(pool.source, pool.record) &&
        IsWithinTarget(bounds, RefTo(pool.source, pool.record)))
      pools[PositionOf(pool.source, pool.record)] = pool;
  }

  v1::ListPoolsResponse response;
  *response.mutable_time() = ToProto(time);
  for (auto next = pools.upper_bound(last); next != pools.end(); ++next) {
    const KnownObject& pool = next->second;
    ASSIGN_OR_RETURN(const PoolAtTime stored, ReadPoolAt(history_reader.store, pool, time));
    if (!stored.HasVerdict() ||
        !filter.Matches(pool.source, *stored.record, &stored.pool_entry->verdict()))
      continue;
    if (response.pools_size() == size) {
      response.set_next_page_token(EncodeToken("pools", std::prev(next)->first));
      break;
    }
    v1::Verdict& verdict = *response.add_pools() = stored.pool_entry->verdict();
    // The stored verdict remained valid for as long as the source was observed.
    if (verdict.state() != v1::UNKNOWN)
      *verdict.mutable_evidence()->mutable_as_of() =
          ToProto(stored.gap ? stored.gap->gap_since : time);
  }
  return response;
}

absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClustersAt(
    const HistoryReader& history_reader, const v1::ListFleetClustersRequest& request,
    const AccessScope& access) {
  const SupportDates none;
  const SupportDates& dates =
      history_reader.support_dates != nullptr ? *history_reader.support_dates : none;
  ASSIGN_OR_RETURN(ClusterList list, ClusterList::Start(request, access, dates));
  ASSIGN_OR_RETURN(const absl::Time time, ParsePastTime(history_reader, request.at()));
  ASSIGN_OR_RETURN(std::vector<KnownObject> known,
                   history_reader.store.FindObjects(std::string(kFleetCluster.name), ""));
  std::map<std::string, KnownObject> clusters;
  for (KnownObject& cluster : known) {
    if (IsFleetCluster(cluster.record) && access.Allows(cluster.source, cluster.record))
      clusters.try_emplace(PositionOf(cluster.source, cluster.record), std::move(cluster));
  }
  for (const auto& [position, cluster] : clusters) {
    if (!list.Needs(position)) continue;
    ASSIGN_OR_RETURN(const PoolAtTime stored, ReadPoolAt(history_reader.store, cluster, time));
    if (stored.HasVerdict() && list.Matches(cluster.source, *stored.record))
      list.Add(cluster.source, *stored.record, *stored.pool_entry);
  }
  return list.Finish(time);
}

}  // namespace rollcall
