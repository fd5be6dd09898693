// The report on one rollout.

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/rollouts/causes.h"
#include "services/server/history/cluster_directory.h"
#include "services/server/history/finished_waits.h"
#include "services/server/history/lookup.h"
#include "services/server/reports/report.h"
#include "services/server/reports/totals.h"

namespace rollcall {
namespace {

constexpr int kMaxLanes = 200;
constexpr int kMaxOtherRollouts = 5;
constexpr int kMaxWaits = 50;
constexpr size_t kMaxCauses = 20;

// A pipeline often checks once more just after a rollout has ended.
constexpr absl::Duration kGateMargin = absl::Minutes(10);
// Waits are found by when they ended.
constexpr absl::Duration kMaxWaitAfterEnd = absl::Hours(48);

absl::StatusOr<std::vector<v1::Rollout>> FindRollouts(const HistoryReader& history_reader,
                                                      v1::ListRolloutsRequest request,
                                                      const AccessScope& access) {
  std::vector<v1::Rollout> found;
  do {
    ASSIGN_OR_RETURN(const v1::ListRolloutsResponse page,
                     ListRollouts(history_reader, request, access));
    found.insert(found.end(), page.rollouts().begin(), page.rollouts().end());
    request.set_page_token(page.next_page_token());
  } while (std::ssize(found) < request.page_size() && !request.page_token().empty());
  return found;
}

// The pool's record and verdict at one time. Both are empty if it had none, or they were pruned.
struct PoolAtTime {
  v1::Record record;
  v1::Verdict verdict;
};

absl::StatusOr<PoolAtTime> ReadPoolAt(const Store& store, const v1::ObjectRef& object,
                                      absl::Time time) {
  KnownObject pool{.source = object.source()};
  pool.record.set_uid(object.uid());
  PoolAtTime found;
  const absl::Status status = store.ReadPool(pool, time, time, [&found](const LogEntry& entry) {
    if (entry.IsDelta()) found.record = *entry.record;
    if (entry.type == LogEntry::Type::kVerdict) found.verdict = entry.pool_entry->verdict();
  });
  if (!status.ok() && !absl::IsOutOfRange(status)) return status;
  return found;
}

void AddChange(std::string field, std::string before, std::string after, v1::PostMortem& report) {
  if (before == after) return;
  v1::PostMortem::Change& change = *report.add_changes();
  change.set_field(std::move(field));
  change.set_before(std::move(before));
  change.set_after(std::move(after));
}

using Pairs = google::protobuf::RepeatedPtrField<v1::Record::Pair>;

void AddChanges(absl::string_view noun, const Pairs& before, const Pairs& after,
                v1::PostMortem& report) {
  std::map<std::string, std::pair<std::string, std::string>> values;
  for (const v1::Record::Pair& pair : before) values[pair.key()].first = pair.value();
  for (const v1::Record::Pair& pair : after) values[pair.key()].second = pair.value();
  for (const auto& [key, both] : values)
    AddChange(absl::StrCat(noun, " ", key), both.first, both.second, report);
}

absl::Status AddChanges(const Store& store, v1::PostMortem& report) {
  const v1::Rollout& rollout = report.rollout();
  AddChange("version", rollout.from_version(), rollout.to_version(), report);
  AddChange("machines", absl::StrCat(rollout.from_size()), absl::StrCat(rollout.to_size()), report);
  // The edit that starts a rollout is stored just before it.
  const v1::Timeline& timeline = rollout.timeline();
  ASSIGN_OR_RETURN(
      const PoolAtTime before,
      ReadPoolAt(store, rollout.object(), FromProto(timeline.start_time()) - absl::Seconds(1)));
  ASSIGN_OR_RETURN(const PoolAtTime after,
                   ReadPoolAt(store, rollout.object(), FromProto(timeline.end_time())));
  if (before.record.uid().empty() || after.record.uid().empty()) return absl::OkStatus();
  AddChange("machine size", before.verdict.size(), after.verdict.size(), report);
  AddChange("generation", absl::StrCat(before.record.generation()),
            absl::StrCat(after.record.generation()), report);
  AddChanges("label", before.record.labels(), after.record.labels(), report);
  AddChanges("annotation", before.record.annotations(), after.record.annotations(), report);
  return absl::OkStatus();
}

bool IsCluster(const KindInfo& kind) {
  return kind.category == v1::Record::CATEGORY_CLUSTER ||
         kind.category == v1::Record::CATEGORY_FLEET_CLUSTER;
}

// Whether a verdict on `object` covers `pool`.
bool Covers(const HistoryReader& history_reader, const ClusterDirectory& directory,
            const v1::ObjectRef& object, const v1::ObjectRef& pool) {
  if (object.source() == pool.source() && object.uid() == pool.uid()) return true;
  const KnownObject* cluster = directory.ClusterOf(pool);
  const auto is_cluster = [&history_reader](const v1::ObjectRef& each) {
    const std::optional<KindInfo> kind =
        history_reader.providers.Describe({each.group(), each.kind()});
    return kind && IsCluster(*kind);
  };
  const bool same_cluster = PlaceOf(object) == PlaceOf(pool) ||
                            (cluster != nullptr && cluster == directory.ClusterOf(object));
  return same_cluster && !object.uid().empty() && (is_cluster(object) || is_cluster(pool));
}

// Whether one of the verdicts that the wait did not store was, or may have been, on `pool`.
bool MayCover(const HistoryReader& history_reader, const v1::FinishedWait& wait,
              const v1::ObjectRef& pool) {
  if (wait.verdict_count() == wait.response().verdicts_size()) return false;
  return absl::c_any_of(wait.request().targets(), [&](const v1::Target& target) {
    const absl::StatusOr<Matcher> matcher = Matcher::Parse(target, history_reader.providers);
    if (!matcher.ok() || !IsWithinTarget(target, pool)) return false;
    if (matcher->MatchesKind({pool.group(), pool.kind()}))
      return target.name().empty() || target.name() == pool.name();
    return IsCluster(matcher->kinds[0]) &&
           (target.name().empty() || target.name() == pool.cluster());
  });
}

absl::Status AddWaits(const HistoryReader& history_reader, const AccessScope& access,
                      v1::GetReportResponse& response) {
  v1::PostMortem& report = *response.mutable_post_mortem();
  const v1::Rollout& rollout = report.rollout();
  const absl::Time end = FromProto(rollout.timeline().end_time());
  ASSIGN_OR_RETURN(const ClusterDirectory directory,
                   ClusterDirectory::Load(history_reader, access));
  int omitted = 0;
  int uncertain = 0;
  RETURN_IF_ERROR(history_reader.store.ReadWaits(
      INT64_MAX, FromProto(rollout.start_time()), end + kMaxWaitAfterEnd,
      [&](v1::FinishedWait& wait) {
        const auto covers = [&](const v1::Verdict& verdict) {
          return Covers(history_reader, directory, verdict.object(), rollout.object());
        };
        auto& verdicts = *wait.mutable_response()->mutable_verdicts();
        const bool is_certain = absl::c_stable_partition(verdicts, covers) != verdicts.begin();
        if (FromProto(wait.start_time()) > end + kGateMargin ||
            (!is_certain && !MayCover(history_reader, wait, rollout.object())) ||
            !RedactForReader(access, wait))
          return true;
        uncertain += is_certain ? 0 : 1;
        if (report.waits_size() == kMaxWaits) {
          ++omitted;
        } else {
          *report.add_waits() = std::move(wait);
        }
        return true;
      }));
  absl::c_reverse(*report.mutable_waits());
  if (uncertain > 0)
    response.add_omissions(
        "this pool's own verdict in " + Pluralize(uncertain, "wait") +
        " on too many targets to store, whose selector may also have left it out");
  if (omitted > 0)
    response.add_omissions(Pluralize(omitted, "earlier wait") +
                           "; 'rollcall waits' lists them all");
  return absl::OkStatus();
}

void AddOmissions(v1::GetReportResponse& response) {
  const v1::Rollout& rollout = response.post_mortem().rollout();
  const v1::Timeline& timeline = rollout.timeline();
  if (!rollout.has_end_time())
    response.add_omissions("the rest of the rollout, which is still running, and any open waits");
  if (rollout.start_unobserved()) response.add_omissions("its start, which was not observed");
  if (!rollout.causes_recorded())
    response.add_omissions("the causes of lost time, since it began under release 0.1.0");
  if (timeline.pruned())
    response.add_omissions(
        "its timeline, gaps, edits and waits, which are past the service's --retention");
  if (const int hidden = timeline.machine_count() - timeline.machines_size(); hidden > 0)
    response.add_omissions("the timeline of the " + Pluralize(hidden, "machine") +
                           " that lost the least time");
}

}  // namespace

absl::StatusOr<v1::GetReportResponse> WritePostMortem(const HistoryReader& history_reader,
                                                      const v1::GetReportRequest& request,
                                                      const AccessScope& access) {
  v1::ListRolloutsRequest list;
  *list.mutable_target() = request.target();
  list.set_id(request.rollout_id());
  list.set_page_size(1);
  list.set_most_machines(kMaxLanes);
  ASSIGN_OR_RETURN(const std::vector<v1::Rollout> chosen,
                   FindRollouts(history_reader, list, access));
  if (chosen.empty()) {
    return absl::NotFoundError(
        request.rollout_id().empty()
            ? "no rollout of the target has been seen; 'rollcall rollouts' lists those of all pools"
            : "the target has no rollout with that ID, or it has been pruned; 'rollcall rollouts' "
              "lists the IDs");
  }

  v1::GetReportResponse response;
  v1::PostMortem& report = *response.mutable_post_mortem();
  v1::Rollout& rollout = *report.mutable_rollout() = chosen[0];
  if (!rollout.causes_recorded()) *rollout.mutable_losses() = LossesIn(rollout.timeline());
  CauseTotals causes;
  causes.Add(report.rollout());
  for (v1::CauseTotal& total : causes.Largest(kMaxCauses)) *report.add_causes() = std::move(total);
  RETURN_IF_ERROR(AddChanges(history_reader.store, report));
  AddOmissions(response);
  RETURN_IF_ERROR(AddWaits(history_reader, access, response));

  list.clear_id();
  list.set_page_size(kMaxOtherRollouts + 1);
  list.set_most_machines(1);
  ASSIGN_OR_RETURN(std::vector<v1::Rollout> others, FindRollouts(history_reader, list, access));
  for (v1::Rollout& other : others) {
    if (other.id() == chosen[0].id() || report.other_rollouts_size() == kMaxOtherRollouts) continue;
    other.clear_timeline();
    *report.add_other_rollouts() = std::move(other);
  }
  return response;
}

}  // namespace rollcall
