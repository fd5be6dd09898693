// Implements FleetService as an adapter between gRPC and the engine.

#include <atomic>
#include <deque>

#include "rollcall/v1/fleet_service.grpc.pb.h"
#include "services/server/grpc/rpc.h"
#include "services/server/history/history.h"

namespace rollcall {
namespace {

using Context = grpc::CallbackServerContext;
using WaitReactor = grpc::ServerWriteReactor<v1::WaitForReadyResponse>;
using WatchReactor = grpc::ServerWriteReactor<v1::WatchPoolsResponse>;

// The final status of a wait. It includes the cause, for callers that see only the status.
absl::Status StatusOf(const v1::WaitForReadyResponse& last) {
  if (last.outcome() == v1::WaitForReadyResponse::OUTCOME_READY) return absl::OkStatus();
  std::string cause = last.reasons().empty() ? "" : last.reasons(0).message();
  for (const v1::Verdict& verdict : last.verdicts()) {
    if (verdict.state() == last.state() && !verdict.reasons().empty()) {
      cause = verdict.reasons(0).message();
      break;
    }
  }
  const bool timed_out = last.outcome() == v1::WaitForReadyResponse::OUTCOME_TIMED_OUT;
  return absl::FailedPreconditionError(
      absl::StrCat(timed_out ? "timed out: " : "gave up: ", v1::State_Name(last.state()), ": ",
                   Printable(cause.substr(0, cause.find('\n')))));
}

template <typename Response>
void Reply(grpc::ServerUnaryReactor& reactor, Response& response, absl::StatusOr<Response> result) {
  const grpc::Status status = ToGrpc(result.status());
  if (status.ok()) response = *std::move(result);
  reactor.Finish(status);
}

class WaitStream final : public Stream<WaitReactor, v1::WaitForReadyResponse>,
                         public Waiter,
                         public std::enable_shared_from_this<WaitStream> {
 public:
  explicit WaitStream(Service& service) : service_(service) {}

  void Begin(Authorizer& authorizer, const absl::StatusOr<Caller>& caller,
             const v1::WaitForReadyRequest& request, std::string peer) {
    if (!Open(shared_from_this(), authorizer, caller)) return;
    service_.Post([self = shared_from_this(), request, access = caller->access,
                   caller_info = CallerInfo{caller->name, std::move(peer)}](Engine& engine) {
      engine.waits().Start(request, self, access, caller_info);
    });
  }

  void Update(const v1::WaitForReadyResponse& response) override {
    Write(response, /*supersedes=*/true);
  }
  void End(absl::StatusOr<v1::WaitForReadyResponse> result) override {
    const absl::Status status = result.ok() ? StatusOf(*result) : result.status();
    if (result.ok()) Write(*std::move(result), /*supersedes=*/true);
    FinishWith(status);
  }

 private:
  void OnEnded() override {
    service_.Post(
        [self = shared_from_this()](Engine& engine) { engine.waits().Cancel(self.get()); });
  }

  Service& service_;
};

class VerdictCall final : public grpc::ServerUnaryReactor,
                          public Waiter,
                          public std::enable_shared_from_this<VerdictCall> {
 public:
  VerdictCall(Service& service, v1::GetVerdictResponse& response)
      : service_(service), response_(response) {}

  void Begin(Authorizer& authorizer, const absl::StatusOr<Caller>& caller,
             const v1::GetVerdictRequest& request) {
    self_ = shared_from_this();
    if (!caller.ok()) return End(caller.status());
    authorizer.WatchRevocation(*caller, self_, [this](const absl::Status& status) { End(status); });
    service_.Post([self = self_, wait = AsZeroTimeoutWait(request), access = caller->access](
                      Engine& engine) { engine.waits().Start(wait, self, access); });
  }

  void Update(const v1::WaitForReadyResponse& /*response*/) override {}
  void End(absl::StatusOr<v1::WaitForReadyResponse> result) override {
    if (!finished_.exchange(true)) Reply(*this, response_, AsVerdict(std::move(result)));
  }

  void OnCancel() override { End(absl::CancelledError()); }
  void OnDone() override {
    service_.Post([self = std::move(self_)](Engine& engine) { engine.waits().Cancel(self.get()); });
  }

 private:
  Service& service_;
  v1::GetVerdictResponse& response_;
  std::atomic<bool> finished_ = false;
  std::shared_ptr<VerdictCall> self_;
};

// Reads the log only as fast as the client reads the stream, so a slow client just falls behind.
class WatchStream final : public Stream<WatchReactor, v1::WatchPoolsResponse>,
                          public std::enable_shared_from_this<WatchStream> {
 public:
  // `watch_ref` is kept while the call is open, so its reference count gives the number of watches.
  WatchStream(Service& service, std::shared_ptr<void> watch_ref)
      : service_(service), watch_ref_(std::move(watch_ref)) {}

  void Begin(Authorizer& authorizer, const absl::StatusOr<Caller>& caller,
             const v1::WatchPoolsRequest& request, const std::shared_ptr<const bool>& stopping) {
    if (!Open(shared_from_this(), authorizer, caller)) return;
    absl::StatusOr<PoolFilter> filter = PoolFilter::Parse(request.filter(), caller->access);
    const absl::StatusOr<Revision> cursor =
        ParseRevisionToken(service_.store(), request.resume_token());
    if (!filter.ok() || !cursor.ok())
      return FinishWith(filter.ok() ? cursor.status() : filter.status());
    filter_ = *std::move(filter);
    cursor_ = *cursor;
    needs_snapshot_ = request.resume_token().empty();
    service_.Observe([self = shared_from_this(), stopping](Engine& engine) {
      if (*stopping) self->FinishWith(StoppingError());
      return self->IfOpen([] {}) && self->Advance(engine);
    });
  }

 private:
  static constexpr size_t kPoolsPerMessage = 200;
  static constexpr absl::Duration kKeepaliveInterval = absl::Seconds(30);

  // Runs on the engine thread. While `busy_` is set, only the pending read may access the other
  // fields.
  bool Advance(Engine& engine) {
    if (busy_) return true;
    if (std::exchange(needs_snapshot_, false)) TakeSnapshot(engine);
    const bool must_send = !snapshot_.empty() || absl::Now() - last_sent_ >= kKeepaliveInterval;
    if (!must_send && engine.revision() == cursor_) return true;
    busy_ = true;
    service_.PostRead([self = shared_from_this(), must_send] { self->SendNext(must_send); });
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
    Write(*std::move(response));
  }

  void OnDrained() override {
    service_.Post([self = shared_from_this()](Engine& /*engine*/) { self->busy_ = false; });
  }

  void OnEnded() override { watch_ref_.reset(); }

  Service& service_;
  std::shared_ptr<void> watch_ref_;
  bool busy_ = false;
  PoolFilter filter_;
  Revision cursor_ = 0;
  bool needs_snapshot_ = false;
  std::deque<std::shared_ptr<const PoolEntry>> snapshot_;
  absl::Time last_sent_ = absl::InfinitePast();
};

class FleetRpc final : public v1::FleetService::CallbackService {
 public:
  FleetRpc(rollcall::Service& service, Authorizer& authorizer, size_t max_watches,
           std::shared_ptr<const bool> stopping)
      : service_(service),
        authorizer_(authorizer),
        max_watches_(max_watches),
        stopping_(std::move(stopping)) {}

  WaitReactor* WaitForReady(Context* context, const v1::WaitForReadyRequest* request) override {
    const auto stream = std::make_shared<WaitStream>(service_);
    stream->Begin(authorizer_, AuthorizeReader(context), *request, PeerOf(*context));
    return stream.get();
  }

  grpc::ServerUnaryReactor* GetVerdict(Context* context, const v1::GetVerdictRequest* request,
                                       v1::GetVerdictResponse* response) override {
    if (request->has_at()) return ReadHistoryWith(context, &GetVerdictAt, request, response);
    const auto call = std::make_shared<VerdictCall>(service_, *response);
    call->Begin(authorizer_, AuthorizeReader(context), *request);
    return call.get();
  }

  WatchReactor* WatchPools(Context* context, const v1::WatchPoolsRequest* request) override {
    const auto stream = std::make_shared<WatchStream>(service_, watches_);
    absl::StatusOr<Caller> caller = AuthorizeReader(context);
    if (caller.ok() && std::cmp_greater(watches_.use_count() - 1, max_watches_))
      caller = absl::ResourceExhaustedError(
          absl::StrCat("the service has reached its limit of ", max_watches_, " open watches"));
    stream->Begin(authorizer_, caller, *request, stopping_);
    return stream.get();
  }

  grpc::ServerUnaryReactor* ListPools(Context* context, const v1::ListPoolsRequest* request,
                                      v1::ListPoolsResponse* response) override {
    if (request->has_at()) return ReadHistoryWith(context, &ListPoolsAt, request, response);
    return CallEngine(context, &Engine::ListPools, request, response);
  }

  grpc::ServerUnaryReactor* ListLag(Context* context, const v1::ListLagRequest* request,
                                    v1::ListLagResponse* response) override {
    return CallEngine(context, &Engine::ListLag, request, response);
  }

  grpc::ServerUnaryReactor* ListCapacity(Context* context, const v1::ListCapacityRequest* request,
                                         v1::ListCapacityResponse* response) override {
    return CallEngine(context, &Engine::ListCapacity, request, response);
  }

  grpc::ServerUnaryReactor* ListSources(Context* context, const v1::ListSourcesRequest* request,
                                        v1::ListSourcesResponse* response) override {
    return CallEngine(context, &Engine::ListSources, request, response);
  }

  grpc::ServerUnaryReactor* ListHistory(Context* context, const v1::ListHistoryRequest* request,
                                        v1::ListHistoryResponse* response) override {
    return ReadHistoryWith(context, &rollcall::ListHistory, request, response);
  }

  grpc::ServerUnaryReactor* ListRollouts(Context* context, const v1::ListRolloutsRequest* request,
                                         v1::ListRolloutsResponse* response) override {
    return ReadHistoryWith(context, &rollcall::ListRollouts, request, response);
  }

  grpc::ServerUnaryReactor* GetTimeline(Context* context, const v1::GetTimelineRequest* request,
                                        v1::GetTimelineResponse* response) override {
    return ReadHistoryWith(context, &rollcall::GetTimeline, request, response);
  }

  grpc::ServerUnaryReactor* ListWaits(Context* context, const v1::ListWaitsRequest* request,
                                      v1::ListWaitsResponse* response) override {
    return ReadHistoryWith(context, &rollcall::ListWaits, request, response);
  }

  grpc::ServerUnaryReactor* ForgetSource(Context* context, const v1::ForgetSourceRequest* request,
                                         v1::ForgetSourceResponse* /*response*/) override {
    const absl::StatusOr<Caller> caller =
        authorizer_.Authorize(CredentialsOf(*context), Grant::Role::kCollector);
    const absl::Status allowed =
        caller.ok() ? caller->CheckCanWrite(request->source()) : caller.status();
    if (!allowed.ok()) return Reject(context, allowed);
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    service_.Post([reactor, request](Engine& engine) {
      reactor->Finish(ToGrpc(engine.Forget(request->source())));
    });
    return reactor;
  }

 private:
  absl::StatusOr<Caller> AuthorizeReader(Context* context) {
    return authorizer_.Authorize(CredentialsOf(*context), Grant::Role::kReader);
  }

  static grpc::ServerUnaryReactor* Reject(Context* context, const absl::Status& status) {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(ToGrpc(status));
    return reactor;
  }

  template <typename Method, typename Request, typename Response>
  grpc::ServerUnaryReactor* CallEngine(Context* context, Method method, const Request* request,
                                       Response* response) {
    const absl::StatusOr<Caller> caller = AuthorizeReader(context);
    if (!caller.ok()) return Reject(context, caller.status());
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    service_.Post([reactor, method, request, response, access = caller->access](Engine& engine) {
      Reply(*reactor, *response, (engine.*method)(*request, access));
    });
    return reactor;
  }

  template <typename Function, typename Request, typename Response>
  grpc::ServerUnaryReactor* ReadHistoryWith(Context* context, Function function,
                                            const Request* request, Response* response) {
    const absl::StatusOr<Caller> caller = AuthorizeReader(context);
    if (!caller.ok()) return Reject(context, caller.status());
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    const HistoryReader history_reader{service_.store(), service_.providers(), service_.clock()};
    service_.PostRead(
        [history_reader, reactor, function, request, response, access = caller->access] {
          Reply(*reactor, *response, function(history_reader, *request, access));
        });
    return reactor;
  }

  rollcall::Service& service_;
  Authorizer& authorizer_;
  size_t max_watches_;
  std::shared_ptr<void> watches_ = std::make_shared<bool>();
  std::shared_ptr<const bool> stopping_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewFleetRpc(Service& service, Authorizer& authorizer,
                                           size_t max_watches,
                                           std::shared_ptr<const bool> stopping) {
  return std::make_unique<FleetRpc>(service, authorizer, max_watches, std::move(stopping));
}

}  // namespace rollcall
