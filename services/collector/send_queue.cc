#include "services/collector/send_queue.h"

#include <absl/algorithm/container.h>

#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr int kMaxDeltasInBatch = 1000;
// By default nginx ends a stream once it has carried 1 MiB. All the batches in flight fit in that,
// so each stream makes progress.
constexpr size_t kMaxBytesInBatch = size_t{200} << 10U;
constexpr size_t kMaxBatchesInFlight = 4;

void AddToAges(v1::Coverage& coverage, absl::Duration elapsed) {
  for (v1::ScopeCoverage& scope : *coverage.mutable_scopes()) {
    if (scope.has_age()) *scope.mutable_age() = ToProto(FromProto(scope.age()) + elapsed);
  }
}

}  // namespace

size_t SendQueue::Append(std::deque<Item>& items, v1::Delta delta, bool counted, bool new_batch) {
  const bool has_room = !new_batch && !items.empty() && !items.back().report &&
                        items.back().counted == counted &&
                        items.back().deltas < kMaxDeltasInBatch &&
                        items.back().batch.size() + delta.ByteSizeLong() < kMaxBytesInBatch;
  if (!has_room)
    items.push_back({.first_observed = absl::FromUnixMillis(delta.observed()), .counted = counted});
  Item& item = items.back();
  // Concatenated protobuf messages parse as one message, so appending adds the delta to the batch.
  v1::Batch single_delta;
  *single_delta.add_deltas() = std::move(delta);
  const size_t before = item.batch.size();
  single_delta.AppendToString(&item.batch);
  ++item.deltas;
  return item.batch.size() - before;
}

void SendQueue::Add(v1::Delta delta, bool new_batch) {
  bytes_ += Append(unsent_, std::move(delta), true, new_batch);
}

void SendQueue::AddFirst(std::vector<v1::Delta> deltas) {
  std::deque<Item> items;
  for (v1::Delta& delta : deltas) Append(items, std::move(delta), false);
  unsent_.insert(unsent_.begin(), std::make_move_iterator(items.begin()),
                 std::make_move_iterator(items.end()));
}

void SendQueue::AddReport(v1::SyncRequest report, absl::Duration now) {
  unsent_.push_back({.report = std::move(report), .queued_at = now});
}

bool SendQueue::HasNext() const {
  if (in_flight_ < unacknowledged_.size()) return true;
  return !unsent_.empty() && (unsent_.front().report || in_flight_ < kMaxBatchesInFlight);
}

std::optional<v1::SyncRequest> SendQueue::Next(absl::Duration now) {
  if (!HasNext()) return std::nullopt;
  if (in_flight_ < unacknowledged_.size()) return NextUnacknowledged();
  Item item = std::move(unsent_.front());
  unsent_.pop_front();
  if (item.report) {
    AddToAges(item.report->has_heartbeat()
                  ? *item.report->mutable_heartbeat()
                  : *item.report->mutable_confirmation()->mutable_coverage(),
              now - item.queued_at);
    return std::move(item.report);
  }
  if (item.counted) bytes_ -= item.batch.size();
  ++last_number_;
  unacknowledged_.push_back(std::move(item.batch));
  return NextUnacknowledged();
}

v1::SyncRequest SendQueue::NextUnacknowledged() {
  v1::SyncRequest request;
  // Parsing fails only on invalid UTF-8. Sending part of the batch would hide changes.
  if (!request.mutable_batch()->ParseFromString(unacknowledged_[in_flight_]))
    request.mutable_batch()->add_deltas();  // The service refuses an empty delta.
  request.mutable_batch()->set_number(last_acknowledged() + static_cast<int64_t>(++in_flight_));
  return request;
}

void SendQueue::Acknowledge(int64_t number) {
  while (!unacknowledged_.empty() && last_acknowledged() < number) {
    unacknowledged_.pop_front();
    if (in_flight_ > 0) --in_flight_;
  }
}

bool SendQueue::Resume(int64_t number) {
  Acknowledge(number);
  in_flight_ = 0;
  // A report is valid only for the time and the stream for which it was made.
  std::erase_if(unsent_, [](const Item& item) { return item.report.has_value(); });
  if (last_acknowledged() == number) return true;
  Restart(number);
  return false;
}

void SendQueue::DropUnsentDeltas() {
  std::erase_if(unsent_, [](const Item& item) { return !item.report; });
  bytes_ = 0;
}

void SendQueue::Restart(int64_t number) {
  *this = SendQueue();
  last_number_ = number;
}

bool SendQueue::HasReport() const {
  return absl::c_any_of(unsent_, [](const Item& item) { return item.report.has_value(); });
}

std::optional<absl::Time> SendQueue::Oldest() const {
  for (const Item& item : unsent_) {
    if (!item.report) return item.first_observed;
  }
  return std::nullopt;
}

}  // namespace rollcall
