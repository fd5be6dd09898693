// Implements FleetService as an adapter between gRPC and the engine.

#include <grpcpp/impl/codegen/server_callback_handlers.h>

#include "services/common/status_macros.h"
#include "services/server/grpc/rpc.h"
#include "services/server/history/history.h"
#include "services/server/reports/report.h"

namespace rollcall {
namespace {

using Context = grpc::CallbackServerContext;

constexpr Grant::Role kForgetRoles[] = {Grant::Role::kCollector, Grant::Role::kAdmin};
constexpr Grant::Role kAdminRoles[] = {Grant::Role::kAdmin};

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

// A call that opens a wait in the engine, and cancels it when the call ends.
template <typename Request>
class WaitingCall : public Call<Request>, public Waiter {
 public:
  WaitingCall(Service& service, std::string peer) : service_(service), peer_(std::move(peer)) {}

 protected:
  Service& service() const { return service_; }

  void StartWait(v1::WaitForReadyRequest request, bool is_logged) {
    service_.Post(
        [self = this->Shared(this), request = std::move(request), is_logged](Engine& engine) {
          if (!self->IsOpen()) return;
          engine.waits().Start(request, self, self->caller().access,
                               CallerInfo{self->caller().name, self->peer_, is_logged});
        },
        Service::When::kEvenIfLoading);
  }

  void StartPreflight(v1::PreflightRequest request) {
    service_.Post(
        [self = this->Shared(this), request = std::move(request)](Engine& engine) {
          if (!self->IsOpen()) return;
          engine.waits().StartPreflight(
              request, self, self->caller().access,
              CallerInfo{self->caller().name, self->peer_, /*is_logged=*/false});
        },
        Service::When::kEvenIfLoading);
  }

 private:
  void OnEnded() override {
    service_.Post(
        [self = this->Shared(this)](Engine& engine) { engine.waits().Cancel(self.get()); },
        Service::When::kEvenIfLoading);
  }

  Service& service_;
  std::string peer_;
};

class WaitCall final : public WaitingCall<v1::WaitForReadyRequest> {
 public:
  using WaitingCall::WaitingCall;

  void Update(const v1::WaitForReadyResponse& response) override {
    Write(response, /*supersedes=*/true);
  }
  void Repeat(const v1::WaitForReadyResponse& response) override {
    if (!IsWriting()) Write(response);
  }
  void End(absl::StatusOr<v1::WaitForReadyResponse> result) override {
    if (result.ok()) Write(*result, /*supersedes=*/true);
    FinishWith(result.ok() ? StatusOf(*result) : result.status());
  }

 private:
  void OnRequest(v1::WaitForReadyRequest request) override {
    StartWait(std::move(request), /*is_logged=*/true);
  }
};

HistoryReader HistoryOf(const Service& service) {
  return {service.store(), service.providers(), service.clock(), &service.support_dates()};
}

class VerdictCall final : public WaitingCall<v1::GetVerdictRequest> {
 public:
  using WaitingCall::WaitingCall;

  void Update(const v1::WaitForReadyResponse& /*response*/) override {}
  void End(absl::StatusOr<v1::WaitForReadyResponse> result) override {
    Reply(AsVerdict(std::move(result)));
  }

 private:
  void OnRequest(v1::GetVerdictRequest request) override {
    if (!request.has_at()) return StartWait(AsZeroTimeoutWait(request), /*is_logged=*/false);
    service().PostRead(Service::Read::kQuery, [self = Shared(this), request = std::move(request)] {
      if (self->IsOpen())
        self->Reply(GetVerdictAt(HistoryOf(self->service()), request, self->caller().access));
    });
  }
};

class PreflightCall final : public WaitingCall<v1::PreflightRequest> {
 public:
  using WaitingCall::WaitingCall;

  void Update(const v1::WaitForReadyResponse& /*response*/) override {}
  void End(absl::StatusOr<v1::WaitForReadyResponse> result) override {
    Reply(AsPreflight(std::move(result)));
  }

 private:
  void OnRequest(v1::PreflightRequest request) override { StartPreflight(std::move(request)); }
};

// A call whose one response is computed on the engine's thread, or on one that reads history.
template <typename Request>
class UnaryCall final : public Call<Request> {
 public:
  using Handler = void (*)(UnaryCall& call, Request request);

  UnaryCall(Service& service, Handler handler) : service_(service), handler_(handler) {}

  template <typename Answer>
  void AskEngine(Request request, Answer answer) {
    service_.Post(
        [self = this->Shared(this), request = std::move(request), answer](Engine& engine) {
          if (self->IsOpen()) self->Reply(answer(engine, request, self->caller()));
        });
  }

  template <typename Answer>
  void AskHistory(Request request, Answer answer, Service::Read kind = Service::Read::kQuery) {
    service_.PostRead(kind, [self = this->Shared(this), request = std::move(request), answer] {
      if (self->IsOpen())
        self->Reply(answer(HistoryOf(self->service_), request, self->caller().access));
    });
  }

 private:
  void OnRequest(Request request) override { handler_(*this, std::move(request)); }

  Service& service_;
  Handler handler_;
};

template <auto Method, typename Request>
void ListFromEngine(UnaryCall<Request>& call, Request request) {
  call.AskEngine(std::move(request), [](Engine& engine, const Request& list, const Caller& caller) {
    return (engine.*Method)(list, caller.access);
  });
}

template <auto Function, typename Request>
void ReadHistory(UnaryCall<Request>& call, Request request) {
  call.AskHistory(std::move(request), Function);
}

void ListPools(UnaryCall<v1::ListPoolsRequest>& call, v1::ListPoolsRequest request) {
  if (request.has_at()) return ReadHistory<&ListPoolsAt>(call, std::move(request));
  ListFromEngine<&Engine::ListPools>(call, std::move(request));
}

void ListFleetClusters(UnaryCall<v1::ListFleetClustersRequest>& call,
                       v1::ListFleetClustersRequest request) {
  if (request.has_at()) return ReadHistory<&ListFleetClustersAt>(call, std::move(request));
  ListFromEngine<&Engine::ListFleetClusters>(call, std::move(request));
}

void WriteReport(UnaryCall<v1::GetReportRequest>& call, v1::GetReportRequest request) {
  call.AskHistory(std::move(request), &GetReport, Service::Read::kReport);
}

void ForgetSource(UnaryCall<v1::ForgetSourceRequest>& call, v1::ForgetSourceRequest request) {
  call.AskEngine(std::move(request),
                 [](Engine& engine, const v1::ForgetSourceRequest& forget,
                    const Caller& caller) -> absl::StatusOr<v1::ForgetSourceResponse> {
                   RETURN_IF_ERROR(caller.CheckCanWrite(forget.source()));
                   RETURN_IF_ERROR(engine.Forget(forget.source()));
                   return v1::ForgetSourceResponse();
                 });
}

void RenameSource(UnaryCall<v1::RenameSourceRequest>& call, v1::RenameSourceRequest request) {
  call.AskEngine(std::move(request),
                 [](Engine& engine, const v1::RenameSourceRequest& rename,
                    const Caller& /*caller*/) -> absl::StatusOr<v1::RenameSourceResponse> {
                   RETURN_IF_ERROR(engine.Rename(rename.source(), rename.new_name()));
                   return v1::RenameSourceResponse();
                 });
}

class FleetRpc final : public grpc::Service {
 public:
  FleetRpc(rollcall::Service& service, Authorizer& authorizer, size_t max_watches,
           std::shared_ptr<const bool> stopping)
      : service_(service),
        authorizer_(authorizer),
        max_watches_(max_watches),
        stopping_(std::move(stopping)) {
    Add("WaitForReady", [this](Context* context) { return OpenWaiting<WaitCall>(*context); });
    Add("GetVerdict", [this](Context* context) { return OpenWaiting<VerdictCall>(*context); });
    Add("Preflight", [this](Context* context) { return OpenWaiting<PreflightCall>(*context); });
    Add("WatchPools", [this](Context* context) { return OpenWatch(*context); });
    AddUnary("ListPools", ListPools);
    AddUnary("ListFleetClusters", ListFleetClusters);
    AddUnary("ListLag", ListFromEngine<&Engine::ListLag, v1::ListLagRequest>);
    AddUnary("ListCapacity", ListFromEngine<&Engine::ListCapacity, v1::ListCapacityRequest>);
    AddUnary("ListSources", ListFromEngine<&Engine::ListSources, v1::ListSourcesRequest>);
    AddUnary("ListHistory", ReadHistory<&ListHistory, v1::ListHistoryRequest>);
    AddUnary("ListRollouts", ReadHistory<&ListRollouts, v1::ListRolloutsRequest>);
    AddUnary("GetTimeline", ReadHistory<&GetTimeline, v1::GetTimelineRequest>);
    AddUnary("ListWaits", ReadHistory<&ListWaits, v1::ListWaitsRequest>);
    AddUnary("GetReport", WriteReport);
    AddUnary("ForgetSource", ForgetSource, kForgetRoles);
    AddUnary("RenameSource", RenameSource, kAdminRoles);
  }

 private:
  void Add(absl::string_view name, std::function<Reactor*(Context*)> open) {
    using grpc::internal::RpcServiceMethod;
    const std::string& path = paths_.emplace_back(absl::StrCat("/rollcall.v1.FleetService/", name));
    AddMethod(new RpcServiceMethod(path.c_str(), RpcServiceMethod::BIDI_STREAMING, nullptr));
    MarkMethodRawCallback(
        static_cast<int>(paths_.size() - 1),
        new grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>(
            std::move(open)));
  }

  template <typename Request>
  void AddUnary(absl::string_view name, void (*handler)(UnaryCall<Request>&, Request),
                Authorizer::Roles roles = kReadRoles) {
    Add(name, [this, handler, roles](Context* context) {
      return Open(std::make_shared<UnaryCall<Request>>(service_, handler),
                  Authorize(*context, roles));
    });
  }

  template <typename Kind>
  Reactor* OpenWaiting(const Context& context) {
    return Open(std::make_shared<Kind>(service_, PeerOf(context)), Authorize(context, kReadRoles));
  }

  Reactor* OpenWatch(const Context& context) {
    const std::shared_ptr<Stream> call = NewWatchCall(service_, watches_, stopping_);
    absl::StatusOr<Caller> caller = Authorize(context, kReadRoles);
    if (caller.ok() && std::cmp_greater(watches_.use_count() - 1, max_watches_))
      caller = absl::ResourceExhaustedError(
          absl::StrCat("the service has reached its limit of ", max_watches_, " open watches"));
    return Open(call, caller);
  }

  absl::StatusOr<Caller> Authorize(const Context& context, Authorizer::Roles roles) {
    return authorizer_.Authorize(CredentialsOf(context), roles);
  }

  Reactor* Open(const std::shared_ptr<Stream>& call, const absl::StatusOr<Caller>& caller) {
    call->Open(authorizer_, caller);
    return call.get();
  }

  rollcall::Service& service_;
  Authorizer& authorizer_;
  size_t max_watches_;
  // Each open watch holds a reference, so the reference count gives their number.
  std::shared_ptr<void> watches_ = std::make_shared<bool>();
  std::shared_ptr<const bool> stopping_;
  std::list<std::string> paths_;  // gRPC does not copy them.
};

}  // namespace

std::unique_ptr<grpc::Service> NewFleetRpc(Service& service, Authorizer& authorizer,
                                           size_t max_watches,
                                           std::shared_ptr<const bool> stopping) {
  return std::make_unique<FleetRpc>(service, authorizer, max_watches, std::move(stopping));
}

}  // namespace rollcall
