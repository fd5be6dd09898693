#pragma once

#include <memory>
#include <optional>
#include <set>

#include "clients/local/stepped_stream.h"
#include "services/collector/files/file_feed.h"
#include "services/common/simulated_clock.h"
#include "services/server/history/history.h"

namespace rollcall {

// Plays files through a private collector and engine, on the recording's clock. Verdicts on files
// therefore use the same code and the same accumulated pool state as live verdicts.
class Playback {
 public:
  // Events without a time happen at `now`. The clock ends at `end` if that is given, and otherwise
  // at the last event.
  static absl::StatusOr<std::unique_ptr<Playback>> Start(Recording recording,
                                                         const Providers& providers, absl::Time now,
                                                         std::optional<absl::Time> end,
                                                         const std::string& pool_label = "");

  bool done() const { return done_; }
  size_t size() const { return feed_->size(); }
  // How many events have been played.
  size_t position() const { return feed_->position(); }

  void PlayOne() { Play(1); }
  // Plays all the events that have the next timestamp.
  void PlayNextTimestamp() { Play(feed_->NextGroupSize()); }
  void PlayAll();
  // The same two, for a caller that needs no history. Evaluating a pool after each event would cost
  // the square of its size, so many machines make the steps longer, except near the end.
  void PlayNextStep();
  void PlayAllInSteps();
  // Advances the clock to `time`, unless an event comes first. Returns whether the clock moved.
  bool IdleUntil(absl::Time time);

  absl::Time now() const { return clock_.Now(); }
  // When the last events were played. This is before now() if the clock has advanced to `end`.
  absl::Time played_at() const { return played_at_; }
  // The first call that sees the workloads leaves their state in `query`.
  absl::StatusOr<QueryResult> EvaluateQuery(Query& query, Detail detail) const;
  const Engine& engine() const { return *engine_; }
  HistoryReader history_reader() const { return {*store_, providers_, clock_}; }

 private:
  Playback(const Providers& providers, absl::Time start, std::optional<absl::Time> end)
      : providers_(providers), clock_(start), end_(end) {}
  // Hands events to the collector, without running the engine.
  void Queue(size_t count);
  void Play(size_t count);

  const Providers& providers_;
  SimulatedClock clock_;
  std::optional<absl::Time> end_;
  absl::Time played_at_;
  bool done_ = false;
  size_t listing_size_ = 0;  // The events that show the cluster as it was at the start.
  std::set<std::pair<std::string, std::string>> declared_kinds_;  // Group and name.
  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  FileFeed* feed_ = nullptr;
  std::unique_ptr<Collector> collector_;
  std::unique_ptr<SteppedStream> stream_;
};

}  // namespace rollcall
