#include "services/collector/outbox.h"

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
  const bool has_room = !apart && !items.empty() && items.back().request.has_batch() &&
                        items.back().counted == counted &&
                        items.back().request.batch().deltas_size() < kMostDeltasInBatch &&
                        items.back().size < kMostBytesInBatch;
  Item& item = has_room ? items.back() : items.emplace_back(Item{.counted = counted});
  const size_t size = delta.ByteSizeLong();
  item.size += size;
  *item.request.mutable_batch()->add_deltas() = std::move(delta);
  return size;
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
  unsent_.push_back({.request = std::move(report), .queued_at = now});
}

bool Outbox::HasNext() const {
  if (on_the_wire_ < unacknowledged_.size()) return true;
  return !unsent_.empty() &&
         (!unsent_.front().request.has_batch() || on_the_wire_ < kMostBatchesInFlight);
}

std::optional<v1::SyncRequest> Outbox::Next(absl::Duration now) {
  if (!HasNext()) return std::nullopt;
  if (on_the_wire_ < unacknowledged_.size()) return unacknowledged_[on_the_wire_++];
  Item item = std::move(unsent_.front());
  unsent_.pop_front();
  v1::SyncRequest& request = item.request;
  if (request.has_batch()) {
    if (item.counted) bytes_ -= item.size;
    request.mutable_batch()->set_number(++last_number_);
    unacknowledged_.push_back(request);
    ++on_the_wire_;
  } else {
    Age(request.has_heartbeat() ? *request.mutable_heartbeat()
                                : *request.mutable_confirmation()->mutable_coverage(),
        now - item.queued_at);
  }
  return std::move(request);
}

void Outbox::Acknowledge(int64_t number) {
  while (!unacknowledged_.empty() && unacknowledged_.front().batch().number() <= number) {
    unacknowledged_.pop_front();
    if (on_the_wire_ > 0) --on_the_wire_;
  }
}

bool Outbox::Resume(int64_t number) {
  Acknowledge(number);
  on_the_wire_ = 0;
  // A report vouches for the moment at which it was made, to the stream that it was made for.
  std::erase_if(unsent_, [](const Item& item) { return !item.request.has_batch(); });
  if (last_number_ - std::ssize(unacknowledged_) == number) return true;
  Restart(number);
  return false;
}

void Outbox::DropUnsentDeltas() {
  std::erase_if(unsent_, [](const Item& item) { return item.request.has_batch(); });
  bytes_ = 0;
}

void Outbox::Restart(int64_t number) {
  *this = Outbox();
  last_number_ = number;
}

bool Outbox::HasReport() const {
  return absl::c_any_of(unsent_, [](const Item& item) { return !item.request.has_batch(); });
}

std::optional<absl::Time> Outbox::Oldest() const {
  for (const Item& item : unsent_) {
    if (item.request.has_batch())
      return absl::FromUnixMillis(item.request.batch().deltas(0).observed());
  }
  return std::nullopt;
}

}  // namespace rollcall
