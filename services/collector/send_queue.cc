#include "services/collector/send_queue.h"

#include <absl/algorithm/container.h>

#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr int kMostDeltasInBatch = 1000;
constexpr size_t kMostBytesInBatch = size_t{1} << 20U;
constexpr size_t kMostBatchesInFlight = 4;

void Age(v1::Coverage& coverage, absl::Duration by) {
  for (v1::ScopeCoverage& scope : *coverage.mutable_scopes()) {
    if (scope.has_age()) *scope.mutable_age() = ToProto(FromProto(scope.age()) + by);
  }
}

}  // namespace

size_t Outbox::Append(std::deque<Item>& items, v1::Delta delta, bool counted, bool apart) {
  const bool has_room =
      !apart && !items.empty() && !items.back().report && items.back().counted == counted &&
      items.back().deltas < kMostDeltasInBatch && items.back().batch.size() < kMostBytesInBatch;
  if (!has_room)
    items.push_back({.first_observed = absl::FromUnixMillis(delta.observed()), .counted = counted});
  Item& item = items.back();
  // Encoded batches, end to end, are one batch with all their deltas.
  v1::Batch one;
  *one.add_deltas() = std::move(delta);
  const size_t before = item.batch.size();
  one.AppendToString(&item.batch);
  ++item.deltas;
  return item.batch.size() - before;
}

void Outbox::Add(v1::Delta delta, bool apart) {
  bytes_ += Append(unsent_, std::move(delta), true, apart);
}

void Outbox::AddFirst(std::vector<v1::Delta> deltas) {
  std::deque<Item> items;
  for (v1::Delta& delta : deltas) Append(items, std::move(delta), false);
  unsent_.insert(unsent_.begin(), std::make_move_iterator(items.begin()),
                 std::make_move_iterator(items.end()));
}

void Outbox::AddReport(v1::SyncRequest report, absl::Duration now) {
  unsent_.push_back({.report = std::move(report), .queued_at = now});
}

bool Outbox::HasNext() const {
  if (on_the_wire_ < unacknowledged_.size()) return true;
  return !unsent_.empty() && (unsent_.front().report || on_the_wire_ < kMostBatchesInFlight);
}

std::optional<v1::SyncRequest> Outbox::Next(absl::Duration now) {
  if (!HasNext()) return std::nullopt;
  if (on_the_wire_ < unacknowledged_.size()) return NextUnacknowledged();
  Item item = std::move(unsent_.front());
  unsent_.pop_front();
  if (item.report) {
    Age(item.report->has_heartbeat() ? *item.report->mutable_heartbeat()
                                     : *item.report->mutable_confirmation()->mutable_coverage(),
        now - item.queued_at);
    return std::move(item.report);
  }
  if (item.counted) bytes_ -= item.batch.size();
  ++last_number_;
  unacknowledged_.push_back(std::move(item.batch));
  return NextUnacknowledged();
}

v1::SyncRequest Outbox::NextUnacknowledged() {
  v1::SyncRequest request;
  // Only text that is not UTF-8 can fail, and to send a part of a batch would hide changes.
  if (!request.mutable_batch()->ParseFromString(unacknowledged_[on_the_wire_]))
    request.mutable_batch()->add_deltas();  // The service refuses an empty delta.
  request.mutable_batch()->set_number(last_acknowledged() + static_cast<int64_t>(++on_the_wire_));
  return request;
}

void Outbox::Acknowledge(int64_t number) {
  while (!unacknowledged_.empty() && last_acknowledged() < number) {
    unacknowledged_.pop_front();
    if (on_the_wire_ > 0) --on_the_wire_;
  }
}

bool Outbox::Resume(int64_t number) {
  Acknowledge(number);
  on_the_wire_ = 0;
  // A report vouches for the moment at which it was made, to the stream that it was made for.
  std::erase_if(unsent_, [](const Item& item) { return item.report.has_value(); });
  if (last_acknowledged() == number) return true;
  Restart(number);
  return false;
}

void Outbox::DropUnsentDeltas() {
  std::erase_if(unsent_, [](const Item& item) { return !item.report; });
  bytes_ = 0;
}

void Outbox::Restart(int64_t number) {
  *this = Outbox();
  last_number_ = number;
}

bool Outbox::HasReport() const {
  return absl::c_any_of(unsent_, [](const Item& item) { return item.report.has_value(); });
}

std::optional<absl::Time> Outbox::Oldest() const {
  for (const Item& item : unsent_) {
    if (!item.report) return item.first_observed;
  }
  return std::nullopt;
}

}  // namespace rollcall
