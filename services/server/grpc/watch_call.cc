#include <deque>

#include "services/server/grpc/rpc.h"
#include "services/server/history/history.h"

namespace rollcall {
namespace {

// Reads the log only as fast as the client reads the stream, so a slow client just falls behind.
class WatchCall final : public Call<v1::WatchPoolsRequest> {
 public:
  WatchCall(Service& service, std::shared_ptr<void> watch_ref, std::shared_ptr<const bool> stopping)
      : service_(service), watch_ref_(std::move(watch_ref)), stopping_(std::move(stopping)) {}

 private:
  static constexpr size_t kPoolsPerMessage = 200;
  // Proxies close a stream that is idle for as little as 20 seconds.
  static constexpr absl::Duration kKeepaliveInterval = absl::Seconds(10);

  void OnRequest(v1::WatchPoolsRequest request) override {
    absl::StatusOr<PoolFilter> filter = PoolFilter::Parse(request.filter(), caller().access);
    const absl::StatusOr<Revision> cursor =
        ParseRevisionToken(service_.store(), request.resume_token());
    if (!filter.ok() || !cursor.ok())
      return FinishWith(filter.ok() ? cursor.status() : filter.status());
    filter_ = *std::move(filter);
    cursor_ = *cursor;
    needs_snapshot_ = request.resume_token().empty();
    service_.Observe([self = Shared(this)](Engine& engine) {
      if (*self->stopping_) self->FinishWith(StoppingError());
      return self->IsOpen() && self->Advance(engine);
    });
  }

  // Runs on the engine thread. While `busy_` is set, only the pending read may access the other
  // fields.
  bool Advance(Engine& engine) {
    if (busy_) return true;
    if (std::exchange(needs_snapshot_, false)) TakeSnapshot(engine);
    const bool must_send = !snapshot_.empty() || absl::Now() - last_sent_ >= kKeepaliveInterval;
    if (!must_send && engine.revision() == cursor_) return true;
    busy_ = true;
    service_.PostRead(Service::Read::kWatch,
                      [self = Shared(this), must_send] { self->SendNext(must_send); });
    return true;
  }

  void TakeSnapshot(Engine& engine) {
    cursor_ = engine.revision();
    engine.pools().ForEachAfter(
        "", [this](const std::string& /*position*/, const Source& source, const Object& pool) {
          if (filter_.Matches(source.name(), pool.record(), &pool.pool_entry()->verdict())) {
            snapshot_.push_back(pool.pool_entry());
          }
          return true;
        });
  }

  absl::StatusOr<v1::WatchPoolsResponse> NextMessage() {
    if (snapshot_.empty()) return ReadPoolChanges(service_.store(), filter_, cursor_);
    v1::WatchPoolsResponse response;
    for (size_t i = 0; i < kPoolsPerMessage && !snapshot_.empty(); ++i) {
      *response.add_pools() = snapshot_.front()->verdict();
      snapshot_.pop_front();
    }
    if (snapshot_.empty()) response.set_resume_token(RevisionToken(service_.store(), cursor_));
    return response;
  }

  void SendNext(bool even_if_empty) {
    absl::StatusOr<v1::WatchPoolsResponse> response = NextMessage();
    if (!response.ok()) return FinishWith(response.status());
    if (response->pools().empty() && response->deleted().empty() && !even_if_empty)
      return OnDrained();
    last_sent_ = absl::Now();
    Write(*response);
  }

  void OnDrained() override {
    service_.Post([self = Shared(this)](Engine& /*engine*/) { self->busy_ = false; });
  }

  void OnEnded() override { watch_ref_.reset(); }

  Service& service_;
  std::shared_ptr<void> watch_ref_;
  std::shared_ptr<const bool> stopping_;
  bool busy_ = false;
  PoolFilter filter_;
  Revision cursor_ = 0;
  bool needs_snapshot_ = false;
  std::deque<std::shared_ptr<const PoolEntry>> snapshot_;
  absl::Time last_sent_ = absl::InfinitePast();
};

}  // namespace

std::shared_ptr<Stream> NewWatchCall(Service& service, std::shared_ptr<void> watch_ref,
                                     std::shared_ptr<const bool> stopping) {
  return std::make_shared<WatchCall>(service, std::move(watch_ref), std::move(stopping));
}

}  // namespace rollcall
