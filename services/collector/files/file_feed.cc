#include "services/collector/files/file_feed.h"

#include <set>

#include <absl/algorithm/container.h>

namespace rollcall {
namespace {

constexpr absl::Duration kMaxListingDuration = absl::Seconds(10);

void AddKindToCoverage(const v1::Record& record, v1::Coverage& coverage) {
  const bool known = absl::c_any_of(coverage.scopes(), [&record](const v1::ScopeCoverage& entry) {
    return Kind{entry.scope().group(), entry.scope().kind()} == KindOf(record);
  });
  if (known) return;
  v1::ScopeCoverage& entry = *coverage.add_scopes();
  entry.mutable_scope()->set_group(record.group());
  entry.mutable_scope()->set_kind(record.kind());
  entry.set_version(record.version());
  entry.set_status(v1::ScopeCoverage::WATCHING);
}

}  // namespace

std::optional<absl::Time> FileFeed::NextTime() const {
  return position_ < events_.size() ? events_[position_].time : std::nullopt;
}

size_t FileFeed::NextGroupSize() const {
  if (position_ == 0 && NextTime()) return std::max<size_t>(1, ListingSize());
  size_t end = position_;
  while (end < events_.size() && events_[end].time == events_[position_].time) ++end;
  return end - position_;
}

// The number of events in the initial listing. A recording starts by listing one kind after
// another, so these events have different times although they are not changes.
size_t FileFeed::ListingSize() const {
  std::set<std::string> uids;
  const auto is_listed = [&](const FileEvent& event) {
    const auto existed = [&](const v1::Record& record) {
      return uids.insert(record.uid()).second &&
             (event.time == events_[0].time ||
              (record.created() != 0 &&
               absl::FromUnixSeconds(record.created()) <= events_[0].time));
    };
    const bool is_early =
        event.time == events_[0].time ||
        (event.time && events_[0].time && *event.time < *events_[0].time + kMaxListingDuration);
    return is_early && event.removed.empty() && absl::c_all_of(event.put, existed);
  };
  return absl::c_find_if_not(events_, is_listed) - events_.begin();
}

size_t FileFeed::CountUpTo(absl::Time time) const {
  size_t end = position_;
  while (end < events_.size() && events_[end].time.value_or(time) <= time) ++end;
  return end - position_;
}

void FileFeed::Play(size_t count, absl::Time now) {
  const v1::Scope entire_source;
  v1::Coverage coverage = Coverage();
  const size_t size_before = coverage.ByteSizeLong();
  const size_t end = position_ + count;
  const auto play_event = [&](const auto& remove, const auto& put) {
    FileEvent& event = events_[position_++];
    for (const std::string& uid : event.removed) remove(uid, event.time.value_or(now));
    for (const std::string& zone : event.missing_locations) coverage.add_missing_locations(zone);
    for (const v1::Record& record : event.unwanted) AddKindToCoverage(record, coverage);
    for (v1::Record& record : event.put) {
      AddKindToCoverage(record, coverage);
      put(std::move(record), event.time.value_or(now));
    }
  };

  const bool first = !std::exchange(started_, true);
  if (first) {
    // Send the objects that existed at the start as one list, which ends at the first change.
    const absl::Time start = NextTime().value_or(now);
    const size_t listed_end = std::min(end, ListingSize());
    RecordList listed;
    while (position_ < listed_end) {
      play_event([](const std::string&, absl::Time) {},
                 [&listed](const v1::Record& record, absl::Time) { listed.emplace_back(record); });
    }
    observer_->Replace(entire_source, std::move(listed), start, std::nullopt);
  }
  while (position_ < end) {
    play_event([&](const std::string& uid,
                   absl::Time time) { observer_->Remove(entire_source, uid, time); },
               [&](v1::Record record, absl::Time time) {
                 observer_->Put(entire_source, std::move(record), time);
               });
  }

  if (!first && coverage.ByteSizeLong() == size_before) return;
  coverage.set_discovered(true);
  {
    absl::MutexLock lock(&mutex_);
    coverage_ = std::move(coverage);
  }
  observer_->CoverageChanged();
}

v1::Coverage FileFeed::Coverage() const {
  absl::MutexLock lock(&mutex_);
  return coverage_;
}

}  // namespace rollcall
