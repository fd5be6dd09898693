#pragma once

#include <string>

#include <absl/synchronization/mutex.h>

#include "services/collector/feed.h"
#include "services/collector/files/recording.h"

namespace rollcall {

// Plays files to an observer, at the rate at which a single thread calls Play(). Its coverage is
// always current, and contains the kinds that have appeared so far.
class FileFeed final : public Feed {
 public:
  explicit FileFeed(std::vector<FileEvent> events) : events_(std::move(events)) {}

  size_t size() const { return events_.size(); }
  size_t position() const { return position_; }
  // The time of the next event, if there is one and it has one.
  std::optional<absl::Time> NextTime() const;
  // The number of upcoming events that share a timestamp, or that form the initial listing.
  size_t NextGroupSize() const;
  // The number of upcoming events before the first that is later than `time`.
  size_t CountUpTo(absl::Time time) const;

  // Plays the next `count` events; those without a time happen at `now`. The first call replaces
  // the entire contents of the source.
  void Play(size_t count, absl::Time now);

  absl::StatusOr<std::string> Identify() override { return "a file"; }
  void Start(Observer& observer) override { observer_ = &observer; }
  void Stop() override {}
  v1::Coverage Coverage() const override;
  absl::Status Confirm(std::vector<v1::Scope> /*scopes*/) override { return absl::OkStatus(); }

 private:
  size_t ListingSize() const;

  std::vector<FileEvent> events_;
  size_t position_ = 0;
  bool started_ = false;
  Observer* observer_ = nullptr;

  mutable absl::Mutex mutex_;
  v1::Coverage coverage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
