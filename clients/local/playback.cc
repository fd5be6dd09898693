#include "clients/local/playback.h"

#include "services/collector/files/player.h"
#include "services/collector/grouping_feed.h"
#include "services/common/status_macros.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall {

absl::StatusOr<std::unique_ptr<Playback>> Playback::Start(Recording recording,
                                                          const Providers& providers,
                                                          absl::Time now,
                                                          std::optional<absl::Time> end,
                                                          const std::string& pool_label) {
  std::unique_ptr<Playback> playback(
      new Playback(providers, recording.Start().value_or(end.value_or(now)), end));
  ASSIGN_OR_RETURN(playback->store_, OpenMemoryStore());
  ASSIGN_OR_RETURN(playback->engine_, Engine::Open(*playback->store_, providers, playback->clock_));

  for (const FileEvent& event : recording.events) {
    for (const v1::Record& record : event.put) {
      if (record.declared()) playback->declared_kinds_.emplace(record.group(), record.kind());
    }
  }

  CollectorOptions options = FileCollectorOptions("file");
  options.hello.set_local(true);
  options.max_batch_span.reset();  // Each call that plays events is one change.
  auto feed = std::make_unique<FileFeed>(std::move(recording.events));
  playback->listing_size_ = feed->NextGroupSize();
  playback->feed_ = feed.get();
  playback->collector_ = std::make_unique<Collector>(
      std::move(options), WithNodeGroups(std::move(feed), providers, pool_label), playback->clock_);
  playback->stream_ =
      std::make_unique<SteppedStream>(*playback->collector_, *playback->engine_, "");
  playback->stream_->RunUntilIdle();
  return playback;
}

void Playback::Queue(size_t count) {
  // Events from several files or watches may be out of order. The clock does not go back for them.
  clock_.Set(std::max(clock_.Now(), feed_->NextTime().value_or(absl::InfinitePast())));
  played_at_ = clock_.Now();
  feed_->Play(count, played_at_);
}

void Playback::Play(size_t count) {
  Queue(count);
  stream_->RunUntilIdle();
  done_ = feed_->position() == feed_->size();
  if (!done_ || !end_) return;
  clock_.Set(*end_);
  stream_->RunUntilIdle();
}

bool Playback::IdleUntil(absl::Time time) {
  if (time <= clock_.Now() || time >= feed_->NextTime().value_or(absl::InfinitePast()))
    return false;
  clock_.Set(time);
  stream_->RunUntilIdle();
  return true;
}

void Playback::PlayAll() {
  while (!done_) {
    // Stalls and new estimates come from timers, which can expire between two events.
    if (!IdleUntil(engine_->pools().NextTimer())) PlayNextTimestamp();
  }
}

void Playback::PlayNextStep() {
  constexpr int kMachinesPerTimestamp = 32;
  constexpr size_t kLastEventsPlayedSingly = 50;
  constexpr absl::Duration kMaxPauseInStep = absl::Minutes(1);

  const Source& source = engine_->fleet().sources().begin()->second;
  const int timestamps =
      std::max(source.machine_count(), source.node_count()) / kMachinesPerTimestamp;
  for (int i = 1; i < timestamps; ++i) {
    if (position() + feed_->NextGroupSize() + kLastEventsPlayedSingly >= size()) break;
    Queue(feed_->NextGroupSize());
    // A stall may begin in a pause, and is timed from the events before it.
    if (feed_->NextTime().value_or(played_at_) - played_at_ > kMaxPauseInStep)
      return stream_->RunUntilIdle();
  }
  PlayNextTimestamp();
}

void Playback::PlayAllInSteps() {
  while (!done_) {
    if (!IdleUntil(engine_->pools().NextTimer())) PlayNextStep();
  }
}

absl::StatusOr<QueryResult> Playback::EvaluateQuery(Query& query, Detail detail) const {
  // An export has the records of declared kinds, and needs no definition.
  RETURN_IF_ERROR(query.CheckKinds([this](const Matcher& matcher) {
    return absl::c_any_of(declared_kinds_, [&matcher](const auto& kind) {
      return matcher.MatchesKind({kind.first, kind.second});
    });
  }));
  ASSIGN_OR_RETURN(QueryResult result, rollcall::EvaluateQuery(providers_, engine_->fleet(), query,
                                                               detail, clock_.Now()));
  if (feed_->position() >= listing_size_) query.RememberWorkloads(result.workloads_seen);
  return result;
}

}  // namespace rollcall
