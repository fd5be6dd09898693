#include "services/collector/collector.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include "services/common/text.h"

namespace rollcall {
namespace {

constexpr absl::Duration kHeartbeatInterval = absl::Seconds(10);
// If a relist finds no change, the interruption before it counts as a gap only if it lasted longer
// than this, the time within which a healthy watch shows that it is current.
constexpr absl::Duration kMaxSilentGap = absl::Minutes(3);

// By default nginx ends a stream after 1 MiB, so a larger message would never arrive.
constexpr size_t kMaxInventoryBytes = size_t{768} << 10U;

// One delta, or for a very large scope one for each range of uids.
template <typename Records>
std::vector<v1::Delta> InventoryOf(const v1::Scope& scope, const Records& records) {
  std::vector<absl::string_view> uids;
  uids.reserve(records.size());
  for (const auto& [uid, record] : records) uids.emplace_back(uid);
  absl::c_sort(uids);

  std::vector<v1::Inventory> parts(1);
  size_t bytes = 0;
  for (const absl::string_view uid : uids) {
    if (bytes > kMaxInventoryBytes) {
      parts.emplace_back();
      bytes = 0;
    }
    parts.back().add_uids(uid.data(), uid.size());
    bytes += uid.size() + 2;
  }

  std::vector<v1::Delta> deltas(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!scope.kind().empty()) *parts[i].mutable_scope() = scope;
    if (parts.size() == 1) {
      deltas[i].mutable_inventory()->Swap(&parts[i]);
      break;
    }
    v1::PartialInventory& partial = *deltas[i].mutable_partial_inventory();
    if (i > 0) partial.set_start_uid(parts[i].uids(0));
    if (i + 1 < parts.size()) partial.set_end_uid(parts[i + 1].uids(0));
    partial.mutable_inventory()->Swap(&parts[i]);
  }
  return deltas;
}

v1::Delta GapSince(absl::Time since) {
  v1::Delta delta;
  delta.set_gap_since(absl::ToUnixMillis(since));
  return delta;
}

}  // namespace

Collector::Collector(CollectorOptions options, std::unique_ptr<Feed> feed, const Clock& clock)
    : options_(std::move(options)), clock_(clock), feed_(std::move(feed)) {
  options_.hello.set_run(RandomId());
  options_.hello.set_version(ROLLCALL_VERSION);
  feed_->Start(*this);
}

Collector::~Collector() { feed_.reset(); }

Collector::SentRecords& Collector::SentRecordsOf(const v1::Scope& scope) {
  const std::string key = absl::StrCat(scope.group(), "/", scope.kind(), "/", scope.namespace_());
  const auto [sent, is_new] = sent_.try_emplace(key);
  if (is_new) sent->second.scope = scope;
  return sent->second;
}

void Collector::Queue(v1::Delta delta, absl::Time now) {
  if (needs_snapshot_) return;
  delta.set_observed(absl::ToUnixMillis(now));
  const bool new_batch =
      options_.max_batch_span && now >= batch_started_at_ + *options_.max_batch_span;
  if (new_batch) batch_started_at_ = now;
  if (delta.has_inventory() || delta.has_partial_inventory())
    batch_started_at_ = absl::InfinitePast();
  queue_.Add(std::move(delta), new_batch);
  if (queue_.bytes() <= options_.max_unsent_bytes) return;
  spdlog::warn(
      "the send queue is full; dropping the queued changes and sending a snapshot instead");
  dropped_since_ = queue_.Oldest();
  queue_.DropUnsentDeltas();
  needs_snapshot_ = true;
}

void Collector::Replace(const v1::Scope& scope, RecordList records, absl::Time now,
                        std::optional<absl::Time> gap_since) {
  absl::flat_hash_map<std::string, std::string> listed;
  for (EncodedRecord& record : records) listed[record.uid] = std::move(record.bytes);

  absl::MutexLock lock(&mutex_);
  if (scope.namespace_().empty()) {
    // A list of all namespaces supersedes the per-namespace lists of the kind.
    std::erase_if(sent_, [&scope](const auto& entry) {
      const v1::Scope& other = entry.second.scope;
      return other.group() == scope.group() && other.kind() == scope.kind() &&
             !other.namespace_().empty();
    });
  } else {
    sent_.erase(absl::StrCat(scope.group(), "/", scope.kind(), "/"));
  }
  SentRecords& sent = SentRecordsOf(scope);
  // What was unread may have been deleted meanwhile, which only an inventory shows.
  const bool same_scope = sent.scope.SerializeAsString() == scope.SerializeAsString();
  sent.scope = scope;
  const bool changed = !sent.complete || listed != sent.records;
  if (gap_since && (changed || now - *gap_since > kMaxSilentGap)) Queue(GapSince(*gap_since), now);
  if (!changed && same_scope) return;
  for (const EncodedRecord& record : records) {
    const std::string& bytes = listed[record.uid];
    const auto known = sent.records.find(record.uid);
    if (known != sent.records.end() && known->second == bytes) continue;
    v1::Delta delta;
    *delta.mutable_put() = DecodeRecord(bytes);
    Queue(std::move(delta), now);
  }
  for (v1::Delta& delta : InventoryOf(scope, listed)) Queue(std::move(delta), now);
  sent.records = std::move(listed);
  sent.complete = true;
}

void Collector::Put(const v1::Scope& scope, v1::Record record, absl::Time now) {
  std::string bytes = record.SerializeAsString();
  absl::MutexLock lock(&mutex_);
  std::string& known = SentRecordsOf(scope).records[record.uid()];
  if (known == bytes) return;
  known = std::move(bytes);
  v1::Delta delta;
  *delta.mutable_put() = std::move(record);
  Queue(std::move(delta), now);
}

void Collector::Remove(const v1::Scope& scope, const std::string& uid, absl::Time now) {
  absl::MutexLock lock(&mutex_);
  if (SentRecordsOf(scope).records.erase(uid) == 0) return;
  v1::Delta delta;
  delta.set_removed(uid);
  Queue(std::move(delta), now);
}

void Collector::Gap(absl::Time since, absl::Time now) {
  absl::MutexLock lock(&mutex_);
  Queue(GapSince(since), now);
}

void Collector::CoverageChanged() {
  absl::MutexLock lock(&mutex_);
  coverage_changed_ = true;
}

void Collector::QueueSnapshot() {
  std::vector<v1::Delta> deltas;
  if (dropped_since_) deltas.push_back(GapSince(*dropped_since_));
  for (const auto& [key, sent] : sent_) {
    for (const auto& [uid, bytes] : sent.records)
      *deltas.emplace_back().mutable_put() = DecodeRecord(bytes);
    if (sent.complete)
      absl::c_move(InventoryOf(sent.scope, sent.records), std::back_inserter(deltas));
  }
  for (v1::Delta& delta : deltas) delta.set_observed(absl::ToUnixMillis(clock_.Now()));
  queue_.AddFirst(std::move(deltas));
  needs_snapshot_ = false;
  dropped_since_.reset();
}

void Collector::ExtendFirstHello(v1::Hello fields) {
  absl::MutexLock lock(&mutex_);
  first_hello_ = std::move(fields);
}

bool Collector::IsConnected() const {
  absl::MutexLock lock(&mutex_);
  return phase_ == Phase::kStandby || phase_ == Phase::kActive;
}

v1::SyncRequest Collector::Connect(const std::string& identity) {
  absl::MutexLock lock(&mutex_);
  phase_ = Phase::kHelloSent;
  ++stream_number_;
  pending_round_.reset();
  v1::SyncRequest request;
  *request.mutable_hello() = options_.hello;
  request.mutable_hello()->MergeFrom(first_hello_);
  request.mutable_hello()->set_identity(identity);
  return request;
}

void Collector::Disconnect() {
  absl::MutexLock lock(&mutex_);
  phase_ = Phase::kDisconnected;
}

void Collector::Stop() {
  feed_->Stop();
  absl::MutexLock lock(&mutex_);
  stopped_ = true;
}

void Collector::Handle(const v1::SyncResponse& response) {
  absl::MutexLock lock(&mutex_);
  if (phase_ == Phase::kDisconnected) return;
  if (response.has_welcome()) {
    HandleWelcome(response.welcome());
  } else if (response.has_acknowledgement()) {
    queue_.Acknowledge(response.acknowledgement().batch());
  } else if (response.has_confirm()) {
    pending_round_ = response.confirm();
  } else if (response.has_standby()) {
    // The active collector is reporting these same changes, so they would be stale on takeover.
    spdlog::info("another collector is active for source {}; this one is on standby",
                 options_.hello.source());
    phase_ = Phase::kStandby;
    first_hello_.Clear();
    queue_.Restart(0);
    needs_snapshot_ = true;
  }
}

void Collector::HandleWelcome(const v1::Welcome& welcome) {
  const bool same_epoch = epoch_.empty() || epoch_ == welcome.epoch();
  epoch_ = welcome.epoch();
  if (!queue_.Resume(welcome.last_batch()) || !same_epoch) {
    queue_.Restart(welcome.last_batch());
    needs_snapshot_ = true;
    // The service records the gap itself when it has not seen this run before.
    if (welcome.last_batch() > 0 && !dropped_since_) dropped_since_ = clock_.Now();
  }
  options_.hello.clear_replace_identity();
  first_hello_.Clear();
  phase_ = Phase::kActive;
  coverage_changed_ = true;
}

bool Collector::HeartbeatIsDue() const {
  return phase_ == Phase::kActive && (coverage_changed_ || clock_.Elapsed() >= next_heartbeat_) &&
         !queue_.HasReport();
}

std::optional<v1::SyncRequest> Collector::Next(absl::Duration wait) {
  absl::MutexLock lock(&mutex_);
  const auto has_work = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return phase_ == Phase::kDisconnected ||
           (phase_ == Phase::kActive &&
            (needs_snapshot_ || queue_.HasNext() || (coverage_changed_ && !queue_.HasReport())));
  };
  if (wait > absl::ZeroDuration()) mutex_.AwaitWithTimeout(absl::Condition(&has_work), wait);
  if (HeartbeatIsDue()) {
    coverage_changed_ = false;
    const absl::Duration now = clock_.Elapsed();
    next_heartbeat_ = now + kHeartbeatInterval;
    // Unlock to avoid a deadlock: the feed may hold its own lock while it waits for this one.
    mutex_.Unlock();
    v1::SyncRequest heartbeat;
    *heartbeat.mutable_heartbeat() = feed_->Coverage();
    mutex_.Lock();
    queue_.AddReport(std::move(heartbeat), now);
  }
  if (phase_ != Phase::kActive) return std::nullopt;
  if (needs_snapshot_) QueueSnapshot();
  return queue_.Next(clock_.Elapsed());
}

bool Collector::RunRound(absl::Duration wait) {
  v1::ConfirmationRequest round;
  int64_t stream = 0;
  {
    absl::MutexLock lock(&mutex_);
    if (wait > absl::ZeroDuration()) {
      const auto requested = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
        return pending_round_ || stopped_;
      };
      mutex_.AwaitWithTimeout(absl::Condition(&requested), wait);
    }
    if (!pending_round_) return false;
    round = *std::exchange(pending_round_, std::nullopt);
    stream = stream_number_;
  }
  v1::SyncRequest report;
  v1::Confirmation& confirmation = *report.mutable_confirmation();
  confirmation.set_round(round.round());
  if (const absl::Status status = feed_->Confirm({round.scopes().begin(), round.scopes().end()});
      !status.ok()) {
    confirmation.set_problem(status.message().empty() ? "the read failed"
                                                      : Excerpt(status.message()));
  }
  const absl::Duration now = clock_.Elapsed();
  *confirmation.mutable_coverage() = feed_->Coverage();

  absl::MutexLock lock(&mutex_);
  // Drop the report if the stream has changed: a restarted service reuses round numbers.
  if (stream == stream_number_) queue_.AddReport(std::move(report), now);
  return true;
}

}  // namespace rollcall
