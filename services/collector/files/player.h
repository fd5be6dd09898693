#pragma once

// Plays files through a collector, as `rollcall collect -f` does.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "services/collector/collector.h"
#include "services/collector/files/file_feed.h"
#include "services/common/shutdown.h"

namespace rollcall {

// The options for any collector whose feed is a FileFeed.
CollectorOptions FileCollectorOptions(const std::string& source);

// With neither field set, the recording keeps its own times and is sent at once.
struct PlaySchedule {
  std::optional<double> speed;      // How many times faster than it was recorded.
  std::optional<absl::Time> begin;  // When its first event happens. The default is now.

  bool IsPaced() const { return speed || begin; }
};

// Reads the files, and shifts all times in them to fit `schedule`.
absl::StatusOr<std::unique_ptr<FileFeed>> OpenFileFeed(const std::vector<std::string>& paths,
                                                       const PlaySchedule& schedule,
                                                       const Providers& providers, absl::Time now);

// Queues the events that are already due, as the collector's backlog. Call it before the collector
// connects, so that no confirmation can cover only a part of them.
void PlayBacklog(FileFeed& feed, const PlaySchedule& schedule, Collector& collector,
                 absl::Time now);

// Plays each remaining event at its time. Returns early on shutdown.
void PlayRemainder(FileFeed& feed, const Clock& clock, Shutdown& shutdown);

}  // namespace rollcall
