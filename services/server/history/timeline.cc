#include "services/server/history/timeline.h"

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/server/history/lanes.h"
#include "services/server/history/lookup.h"

namespace rollcall {
namespace {

constexpr absl::Duration kMaxStretchDuration = absl::Hours(24 * 3660);

// Ends the last span at `time`, and drops it if that leaves it no length.
template <typename Spans>
void Close(absl::Time time, Spans& spans) {
  if (spans.empty() || spans.rbegin()->has_end_time()) return;
  *spans.rbegin()->mutable_end_time() = ToProto(time);
  if (FromProto(spans.rbegin()->start_time()) >= FromProto(spans.rbegin()->end_time()))
    spans.RemoveLast();
}

// Makes `next`, which has no times yet, the last span from `time` on, unless that says the same.
template <typename Span>
void Continue(Span next, absl::Time time, google::protobuf::RepeatedPtrField<Span>& spans) {
  Close(time, spans);
  if (!spans.empty() && FromProto(spans.rbegin()->end_time()) == FromProto(ToProto(time))) {
    *next.mutable_start_time() = spans.rbegin()->start_time();
    *next.mutable_end_time() = spans.rbegin()->end_time();
    if (next.SerializeAsString() == spans.rbegin()->SerializeAsString())
      return spans.rbegin()->clear_end_time();
    next.clear_end_time();
  }
  *next.mutable_start_time() = ToProto(time);
  *spans.Add() = std::move(next);
}

class Builder {
 public:
  explicit Builder(const TimelineQuery& query) : query_(query), time_(query.start) {}

  void Take(const LogEntry& entry) {
    if (entry.type == LogEntry::Type::kGap) return AddGap(entry.gap_since, entry.observed, "");
    if (entry.IsDelta() && !entry.IsDeletion()) return;
    const bool is_baseline = entry.observed < query_.start && time_ == query_.start;
    time_ = std::clamp(entry.observed, time_, query_.end);
    if (entry.type == LogEntry::Type::kMachineList)
      TakeRoster(entry.pool_entry->roster(), is_baseline);
    if (entry.type == LogEntry::Type::kVerdict) TakeVerdict(entry.pool_entry);
    if (!entry.IsDeletion()) return;
    CloseAll();
    muster_.clear();
    last_.reset();
  }

  v1::Timeline Finish(v1::Verdict* last) {
    time_ = query_.end;
    CloseAll();
    if (last != nullptr && last_ != nullptr) *last = last_->verdict();
    *timeline_.mutable_start_time() = ToProto(query_.start);
    *timeline_.mutable_end_time() = ToProto(query_.end);
    absl::c_sort(gaps_);
    for (const auto& [start, end, label] : gaps_) {
      auto& gaps = *timeline_.mutable_gaps();
      if (gaps.empty() || FromProto(gaps.rbegin()->end_time()) < start)
        *gaps.Add()->mutable_start_time() = ToProto(start);
      v1::Period& gap = *gaps.rbegin();
      *gap.mutable_end_time() = ToProto(std::max(end, FromProto(gap.end_time())));
      if (gap.label().empty()) gap.set_label(label);
    }
    std::vector<v1::Lane> lanes;
    for (auto& [key, lane] : lanes_) {
      if (!lane.spans().empty() || lane.added()) lanes.push_back(std::move(lane));
    }
    MeasureLanes(std::move(lanes), query_, timeline_);
    return std::move(timeline_);
  }

 private:
  static std::string CauseOf(const v1::Verdict& verdict) {
    if (verdict.state() <= v1::PROGRESSING || verdict.reasons().empty()) return "";
    const std::string& message = verdict.reasons(0).message();
    return message.substr(0, message.find('\n'));
  }

  void AddGap(absl::Time start, absl::Time end, std::string label) {
    start = std::max(start, query_.start);
    end = std::min(end, query_.end);
    if (start < end) gaps_.emplace_back(start, end, std::move(label));
  }

  void EndBlindness() {
    if (gap_since_)
      AddGap(*std::exchange(gap_since_, std::nullopt), time_, CauseOf(last_->verdict()));
  }

  void TakeVerdict(std::shared_ptr<const PoolEntry> pool_entry) {
    const v1::Verdict& verdict = pool_entry->verdict();
    if (verdict.state() != v1::UNKNOWN) {
      EndBlindness();
    } else if (!gap_since_) {
      gap_since_ = std::min(time_, FromProto(verdict.evidence().as_of()));
    }
    last_ = std::move(pool_entry);
    v1::Timeline::StateSpan state;
    state.set_state(verdict.state());
    state.set_cause(CauseOf(verdict));
    Continue(std::move(state), time_, *timeline_.mutable_states());

    v1::Timeline::VersionSpan versions;
    const v1::Versions& has = verdict.versions();
    versions.set_pool(has.current().empty() ? has.desired() : has.current(0));
    if (verdict.has_lag()) versions.set_pool(verdict.lag().pool_version());
    versions.set_control_plane(has.control_plane());
    if (versions.ByteSizeLong() > 0)
      Continue(std::move(versions), time_, *timeline_.mutable_versions());
  }

  void TakeRoster(const MachineListDelta& machine_list, bool is_baseline) {
    for (const uint64_t key : ApplyMachineListDelta(machine_list, muster_)) {
      const auto found = muster_.find(key);
      const auto [place, is_new] = lanes_.try_emplace(key);
      v1::Lane& lane = place->second;
      lane.set_removed(found == muster_.end());
      if (lane.removed()) {
        Close(time_, *lane.mutable_spans());
        continue;
      }
      const v1::Machine& machine = *lane.mutable_machine() = found->second;
      const bool arrives =
          machine.stage() == v1::Machine::PROVISIONING || machine.stage() == v1::Machine::JOINING;
      if (is_new) lane.set_added(!is_baseline && (last_ != nullptr || arrives));
      v1::Lane::Span span;
      span.set_stage(machine.stage());
      span.set_up_to_date(machine.up_to_date());
      Continue(std::move(span), BestTime(machine, lane), *lane.mutable_spans());
    }
  }

  // Of a change that came about unseen, the machine's own account is better than when it was
  // noticed.
  absl::Time BestTime(const v1::Machine& machine, const v1::Lane& lane) const {
    if (!gap_since_ || !machine.has_since()) return time_;
    const absl::Time earliest = std::max(
        {*gap_since_, query_.start,
         lane.spans().empty() ? query_.start : FromProto(lane.spans().rbegin()->start_time())});
    const absl::Time since = FromProto(machine.since());
    return since > earliest ? std::min(since, time_) : time_;
  }

  void CloseAll() {
    EndBlindness();
    Close(time_, *timeline_.mutable_states());
    Close(time_, *timeline_.mutable_versions());
    for (auto& [key, lane] : lanes_) Close(time_, *lane.mutable_spans());
  }

  const TimelineQuery& query_;
  absl::Time time_;
  v1::Timeline timeline_;
  MachineMap muster_;
  std::map<uint64_t, v1::Lane> lanes_;
  std::shared_ptr<const PoolEntry> last_;
  std::optional<absl::Time> gap_since_;
  std::vector<std::tuple<absl::Time, absl::Time, std::string>> gaps_;
};

// The policy is the cluster's, whether the timeline is of that or of one of its pools.
absl::StatusOr<v1::Maintenance> MaintenanceOf(const HistoryReader& history_reader,
                                              const KnownObject& pool, absl::Time from,
                                              absl::Time to) {
  v1::Record cluster = pool.record;
  if (pool.record.has_owner()) {
    const v1::Record::Owner& owner = pool.record.owner();
    ASSIGN_OR_RETURN(const std::vector<KnownObject> namesakes,
                     history_reader.store.FindObjects(owner.kind(), owner.name()));
    for (const KnownObject& other : namesakes) {
      if (other.source == pool.source && other.record.uid() == owner.uid()) cluster = other.record;
    }
  }
  const Provider* provider = history_reader.providers.ProviderOf(KindOf(cluster));
  if (provider == nullptr) return v1::Maintenance();
  return provider->MaintenanceOf(Object(std::make_shared<const v1::Record>(std::move(cluster))),
                                 from, to);
}

}  // namespace

absl::StatusOr<v1::Timeline> ReadTimeline(const Store& store, const KnownObject& pool,
                                          const TimelineQuery& query, v1::Verdict* last) {
  Builder builder(query);
  const auto take = [&builder](const LogEntry& entry) { builder.Take(entry); };
  // From just before, since what happened at the very start is part of the stretch.
  const absl::Status status =
      store.ReadPool(pool, query.start - absl::Milliseconds(1), query.end, take);
  if (!status.ok() && !absl::IsOutOfRange(status)) return status;
  v1::Timeline timeline = builder.Finish(last);
  timeline.set_pruned(!status.ok());
  return timeline;
}

absl::StatusOr<v1::GetTimelineResponse> GetTimeline(const HistoryReader& history_reader,
                                                    const v1::GetTimelineRequest& request,
                                                    const AccessScope& access) {
  if (request.target().name().empty())
    return InvalidArgument("a timeline is of one pool; give its name");
  const absl::Time now = history_reader.clock.Now();
  const absl::Time end = request.has_end_time() ? FromProto(request.end_time()) : now;
  const absl::Time start =
      request.has_start_time() ? FromProto(request.start_time()) : end - absl::Hours(24);
  if (start > std::min(end, now) || end - start > kMaxStretchDuration)
    return InvalidArgument(
        "start_time must be past, and before end_time by no more than ten years");
  ASSIGN_OR_RETURN(const int most, PageSize(request.most_machines()));
  ASSIGN_OR_RETURN(const std::vector<KnownObject> roots,
                   FindRoots(history_reader, request.target(), access));
  const KnownObject& pool = roots.back();
  if (absl::c_any_of(roots,
                     [&pool](const KnownObject& other) { return other.source != pool.source; }))
    return InvalidArgument("a timeline is of one pool; name its source");
  RETURN_IF_ERROR(CheckIsPool(pool.record));

  v1::GetTimelineResponse response;
  *response.mutable_object() = RefTo(pool.source, pool.record);
  // What has been pruned is no reason to leave out the rest.
  ASSIGN_OR_RETURN(const Store::Page log, history_reader.store.ReadVerdicts(INT64_MAX, 1));
  TimelineQuery query{start, std::min(end, now), most};
  ASSIGN_OR_RETURN(*response.mutable_timeline(), ReadTimeline(history_reader.store, pool, query));
  if (response.timeline().pruned() && log.pruned_until < query.end) {
    query.start = log.pruned_until + absl::Milliseconds(1);
    ASSIGN_OR_RETURN(*response.mutable_timeline(), ReadTimeline(history_reader.store, pool, query));
  }
  ASSIGN_OR_RETURN(*response.mutable_maintenance(),
                   MaintenanceOf(history_reader, pool, start, end));
  return response;
}

}  // namespace rollcall
