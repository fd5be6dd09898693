#include "services/collector/files/player.h"

#include <algorithm>

#include <spdlog/spdlog.h>

#include "services/collector/files/directory.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {

CollectorOptions FileCollectorOptions(const std::string& source) {
  // The events are in memory already, so the queue needs no limit. Small batches make the service
  // evaluate each step of the recording.
  CollectorOptions options{.max_unsent_bytes = SIZE_MAX, .max_batch_span = absl::Milliseconds(250)};
  options.hello.set_source(source);
  options.hello.set_recorded(true);
  return options;
}

absl::StatusOr<std::unique_ptr<FileFeed>> OpenFileFeed(const std::vector<std::string>& paths,
                                                       const PlaySchedule& schedule,
                                                       const Providers& providers, absl::Time now) {
  SkippedFiles skipped;
  ASSIGN_OR_RETURN(std::vector<Document> documents, ReadInput(paths, providers, skipped));
  for (const std::string& line : DescribeSkippedFiles(skipped)) spdlog::info("{}", Printable(line));
  ASSIGN_OR_RETURN(Recording recording, ReadRecording(documents, providers));
  if (const std::optional<absl::Time> start = recording.Start(); start && schedule.IsPaced()) {
    const auto shift = [&](absl::Time time) {
      return schedule.begin.value_or(now) + (time - *start) / schedule.speed.value_or(1);
    };
    for (Document& document : documents) ShiftTimes(document, shift);
    ASSIGN_OR_RETURN(recording, ReadRecording(documents, providers));
  }
  return std::make_unique<FileFeed>(std::move(recording.events));
}

void PlayBacklog(FileFeed& feed, const PlaySchedule& schedule, Collector& collector,
                 absl::Time now) {
  const bool has_times = feed.NextTime().has_value();
  feed.Play(schedule.IsPaced() ? std::max(feed.NextGroupSize(), feed.CountUpTo(now)) : feed.size(),
            now);
  if (!has_times) return;
  v1::Hello hello;
  *hello.mutable_backlog() = collector.feed().Coverage();
  collector.ExtendFirstHello(std::move(hello));
}

void PlayRemainder(FileFeed& feed, const Clock& clock, Shutdown& shutdown) {
  while (feed.position() < feed.size()) {
    if (shutdown.Await(feed.NextTime().value_or(absl::InfinitePast()) - clock.Now())) return;
    feed.Play(feed.NextGroupSize(), clock.Now());
  }
}

}  // namespace rollcall
