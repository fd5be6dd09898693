#include <deque>
#include <list>

#include "clients/local/local_clients.h"
#include "services/collector/sync_client.h"
#include "services/common/status_macros.h"
#include "services/engine/service.h"
#include "services/server/history/history.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall {
namespace {

using Response = v1::WaitForReadyResponse;

// Passes items from the engine's thread, which must not block, to a thread that may.
template <typename Item>
class BlockingQueue {
 public:
  void Put(Item item) {
    absl::MutexLock lock(&mutex_);
    items_.push_back(std::move(item));
  }
  Item Take() {
    absl::MutexLock lock(&mutex_);
    mutex_.Await(absl::Condition(
        +[](std::deque<Item>* items) { return !items->empty(); }, &items_));
    Item item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

 private:
  absl::Mutex mutex_;
  std::deque<Item> items_ ABSL_GUARDED_BY(mutex_);
};

class QueuePeer final : public CollectorPeer {
 public:
  void Send(v1::SyncResponse response) override { queue.Put(std::move(response)); }
  void Close(absl::Status status) override { queue.Put(std::move(status)); }

  BlockingQueue<absl::StatusOr<v1::SyncResponse>> queue;
};

class QueueWaiter final : public Waiter {
 public:
  void Update(const Response& response) override { queue.Put(response); }
  void End(absl::StatusOr<Response> result) override { queue.Put(std::move(result)); }

  BlockingQueue<absl::StatusOr<Response>> queue;
};

class InProcessStream final : public SyncStream {
 public:
  explicit InProcessStream(Service& service) : service_(service) {}
  ~InProcessStream() override {
    service_.Post([peer = peer_](Engine& engine) { engine.collectors().Disconnect(peer); });
  }

  bool Write(v1::SyncRequest request) override {
    service_.Post([peer = peer_, request = std::move(request)](Engine& engine) mutable {
      engine.collectors().Receive(peer, std::move(request));
    });
    return true;
  }
  bool Read(v1::SyncResponse& response) override {
    absl::StatusOr<v1::SyncResponse> next = peer_->queue.Take();
    status_ = next.status();
    if (status_.ok()) response = *std::move(next);
    return status_.ok();
  }
  absl::Status Finish() override { return status_; }
  void Cancel() override { peer_->Close(absl::CancelledError()); }

 private:
  Service& service_;
  std::shared_ptr<QueuePeer> peer_ = std::make_shared<QueuePeer>();
  absl::Status status_;
};

// Returns nullopt until every kind has been listed or has failed, and then OK. UNAVAILABLE if
// discovery failed.
std::optional<absl::Status> ListingOutcome(const Source& source) {
  const v1::Coverage& coverage = source.state().coverage();
  if (!coverage.discovered()) {
    if (coverage.problem().empty()) return std::nullopt;
    return absl::UnavailableError(
        absl::StrCat("cannot read ", source.name(), ": ", coverage.problem()));
  }

  const auto is_awaited = [](const v1::ScopeCoverage& entry) {
    return entry.status() == v1::ScopeCoverage::LISTING &&
           !workloads::OnlyExplainsDrains(entry.scope());
  };
  if (absl::c_any_of(coverage.scopes(), is_awaited)) return std::nullopt;
  return absl::OkStatus();
}

class DirectClient final : public Client {
 public:
  DirectClient(std::vector<DirectSource> sources, std::unique_ptr<Service> service,
               const Clock& clock)
      : service_(std::move(service)) {
    for (DirectSource& source : sources) {
      names_.push_back(source.hello.source());
      Collector& collector = collectors_.emplace_back(
          CollectorOptions{.hello = std::move(source.hello)}, std::move(source.feed), clock);
      sync_clients_.emplace_back(
          collector, SyncClient::Options{
                         .dial = [this] { return std::make_unique<InProcessStream>(*service_); },
                         .identify = false,
                         .on_refusal = [this](const absl::Status& status) { OnRefusal(status); }});
    }
    // Until the service has handled the collector's Hello, a target would be reported as not found.
    AwaitSources([](const Source& /*source*/) { return absl::OkStatus(); }).IgnoreError();
  }

  absl::StatusOr<Response> WaitForReady(const v1::WaitForReadyRequest& request,
                                        const Progress& progress) override {
    return Wait(request, progress);
  }
  absl::StatusOr<v1::GetVerdictResponse> GetVerdict(const v1::GetVerdictRequest& request) override {
    if (request.has_at()) return ReadHistoryWith(&GetVerdictAt, request);
    return AsVerdict(Wait(AsZeroTimeoutWait(request), nullptr));
  }
  absl::StatusOr<v1::PreflightResponse> Preflight(const v1::PreflightRequest& request) override {
    return AsPreflight(Await(
        [request](Waits& waits, const auto& waiter) { waits.StartPreflight(request, waiter); },
        nullptr));
  }

  absl::StatusOr<v1::ListPoolsResponse> ListPools(const v1::ListPoolsRequest& request) override {
    if (request.has_at()) return ReadHistoryWith(&ListPoolsAt, request);
    return CallOnceListed([&request](Engine& engine) { return engine.ListPools(request); });
  }
  absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClusters(
      const v1::ListFleetClustersRequest& request) override {
    if (request.has_at()) return ReadHistoryWith(&ListFleetClustersAt, request);
    return CallOnceListed([&request](Engine& engine) { return engine.ListFleetClusters(request); });
  }
  absl::StatusOr<v1::ListLagResponse> ListLag(const v1::ListLagRequest& request) override {
    return CallOnceListed([&request](Engine& engine) { return engine.ListLag(request); });
  }
  absl::StatusOr<v1::ListCapacityResponse> ListCapacity(
      const v1::ListCapacityRequest& request) override {
    return CallOnceListed([&request](Engine& engine) { return engine.ListCapacity(request); });
  }
  absl::StatusOr<v1::ListSourcesResponse> ListSources(
      const v1::ListSourcesRequest& request) override {
    return CallOnceListed([&request](Engine& engine) { return engine.ListSources(request); });
  }
  absl::StatusOr<v1::ListHistoryResponse> ListHistory(
      const v1::ListHistoryRequest& request) override {
    return ReadHistoryWith(&rollcall::ListHistory, request);
  }
  absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(
      const v1::ListRolloutsRequest& request) override {
    return ReadHistoryWith(&rollcall::ListRollouts, request);
  }
  absl::StatusOr<v1::GetTimelineResponse> GetTimeline(
      const v1::GetTimelineRequest& request) override {
    return ReadHistoryWith(&rollcall::GetTimeline, request);
  }

 private:
  // The collector has stopped for good, so no wait could ever pass.
  void OnRefusal(const absl::Status& status) {
    service_->Post([refusal = refusal_, status](Engine& engine) {
      *refusal = absl::InternalError(
          absl::StrCat("cannot store what was read from the source: ", status.message()));
      engine.waits().EndAll(*refusal);
    });
  }

  absl::StatusOr<Response> Wait(const v1::WaitForReadyRequest& request, const Progress& progress) {
    return Await([request](Waits& waits, const auto& waiter) { waits.Start(request, waiter); },
                 progress);
  }

  absl::StatusOr<Response> Await(
      const std::function<void(Waits&, const std::shared_ptr<Waiter>&)>& start,
      const Progress& progress) {
    const auto waiter = std::make_shared<QueueWaiter>();
    service_->Post([start, waiter, refusal = refusal_](Engine& engine) {
      refusal->ok() ? start(engine.waits(), waiter) : waiter->End(*refusal);
    });
    while (true) {
      absl::StatusOr<Response> response = waiter->queue.Take();
      if (!response.ok() || response->outcome() != Response::OUTCOME_UNSPECIFIED) return response;
      if (progress) progress(*response);
    }
  }

  using SourceCheck = std::function<std::optional<absl::Status>(const Source&)>;

  absl::Status AwaitSources(const SourceCheck& check) {
    for (const std::string& name : names_) RETURN_IF_ERROR(AwaitSource(name, check));
    return absl::OkStatus();
  }

  absl::Status AwaitSource(const std::string& name, const SourceCheck& check) {
    const auto outcome = std::make_shared<BlockingQueue<absl::Status>>();
    service_->Observe([this, name, check, outcome](Engine& engine) {
      const Source* source = engine.fleet().FindSource(name);
      const std::optional<absl::Status> status =
          !refusal_->ok()
              ? *refusal_
              : (source != nullptr && !engine.pools().HasWork() ? check(*source) : std::nullopt);
      if (status) outcome->Put(*status);
      return !status;
    });
    return outcome->Take();
  }

  template <typename Function, typename Result = std::invoke_result_t<Function, Engine&>>
  Result CallOnceListed(const Function& function) {
    RETURN_IF_ERROR(AwaitSources(ListingOutcome));
    return service_->PostAndWait(function);
  }

  template <typename Result, typename Request>
  Result ReadHistoryWith(Result (*function)(const HistoryReader&, const Request&,
                                            const AccessScope&),
                         const Request& request) {
    RETURN_IF_ERROR(AwaitSources(ListingOutcome));
    return function({service_->store(), service_->providers(), service_->clock()}, request, {});
  }

  std::vector<std::string> names_;
  // Used only on the engine's thread.
  std::shared_ptr<absl::Status> refusal_ = std::make_shared<absl::Status>();
  std::unique_ptr<Service> service_;
  std::list<Collector> collectors_;
  std::list<SyncClient> sync_clients_;
};

// A kubeconfig context name can contain characters that a source name cannot.
std::string AsSourceName(std::string name) {
  for (char& c : name) {
    if (!IsSourceNameCharacter(c)) c = '-';
  }
  return name.empty() ? "cluster" : name.substr(0, kMaxSourceNameLength);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> NewDirectClient(std::vector<DirectSource> sources,
                                                        const std::string& cloud_cluster,
                                                        const Providers& providers,
                                                        const Clock& clock) {
  for (DirectSource& source : sources) source.hello.set_source(AsSourceName(source.hello.source()));
  // The timeout is long because the first confirmation includes the initial lists, and an
  // in-process collector cannot become unreachable.
  EngineOptions options{.confirmation_timeout = absl::Seconds(45)};
  if (sources.size() > 1) {
    // A context can have the cloud's name.
    if (sources[0].hello.source() == sources[1].hello.source())
      *sources[0].hello.mutable_source() += "-api";
    options.links.direct = {sources[1].hello.source(), cloud_cluster};
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenMemoryStore());
  ASSIGN_OR_RETURN(std::unique_ptr<Service> service,
                   Service::Start(std::move(store), providers, clock, std::move(options)));
  return std::make_unique<DirectClient>(std::move(sources), std::move(service), clock);
}

}  // namespace rollcall
