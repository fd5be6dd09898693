#include "services/engine/ingest/ingest.h"

#include <absl/algorithm/container.h>
#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {
namespace {

constexpr int kMaxStandbys = 16;
// A hello and a heartbeat are stored whole, in the state of their source.
constexpr size_t kMaxReportBytes = size_t{2} << 20U;

}  // namespace

absl::Status Ingest::AcquireIdle(const std::string& source) {
  if (fleet_.FindSource(source) == nullptr)
    return absl::NotFoundError(absl::StrCat("no source is named ", Excerpt(source, 253),
                                            "; 'rollcall sources' lists them"));
  if (IsConnected(source) || StandbyCount(source) > 0)
    return absl::FailedPreconditionError(
        absl::StrCat("source ", source, " has a collector; stop that first"));
  if (leases_.LostAnyLease()) DropUnleasedSources();
  if (!leases_.Acquire(source, /*connected=*/false))
    return absl::UnavailableError(
        absl::StrCat("another replica is writing source ", source, "; try again"));
  collectors_.erase(source);
  return absl::OkStatus();
}

absl::Status Ingest::Forget(const std::string& source) {
  RETURN_IF_ERROR(AcquireIdle(source));
  PendingFor(source).Forget();
  return absl::OkStatus();
}

void Ingest::Receive(const Peer& peer, v1::SyncRequest request) {
  const auto [session, is_new] = sessions_.try_emplace(peer);
  if (session->second.closed) return;
  absl::Status status;
  if (is_new != request.has_hello()) {
    status = InvalidArgument("a stream must begin with a hello, and have only one");
  } else if (!request.has_batch() && request.ByteSizeLong() > kMaxReportBytes) {
    status = InvalidArgument("a hello or a heartbeat is over 2 MiB");
  } else {
    status = is_new ? HandleHello(peer, std::move(*request.mutable_hello()))
                    : Handle(peer, std::move(request));
  }
  if (!status.ok()) Close(peer, status);
}

absl::Status Ingest::CheckIdentity(const v1::Hello& hello) const {
  const auto staged = pending_by_source_.find(hello.source());
  const Source* source = fleet_.FindSource(hello.source());
  if (staged == pending_by_source_.end() && source == nullptr) return absl::OkStatus();
  const std::string& known =
      (staged != pending_by_source_.end() ? staged->second.state() : source->state()).identity();
  if (known.empty() || hello.identity().empty() || known == hello.identity() ||
      hello.replace_identity()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "source ", hello.source(), " belongs to a different cluster (", known, ", not ",
      hello.identity(), "); choose another --source, or pass --rebuilt if this one replaces it"));
}

absl::Status Ingest::CheckQuota(const std::string& source, const v1::SourceState& state) const {
  if (std::cmp_less(BytesStoredToday(state, clock_.Now()), limits_.max_mib_per_day << 20U))
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("source ", source, " has stored its limit of ", limits_.max_mib_per_day,
                   " MiB today, and is refused until 00:00 UTC; find the object that keeps "
                   "changing, or raise the service's --max-mib-per-day"));
}

absl::Status Ingest::CheckSourceLimit(const std::string& source) const {
  const auto is_new = [this](const std::string& name) {
    return fleet_.FindSource(name) == nullptr && !fleet_.unloaded().contains(name);
  };
  if (!is_new(source) || pending_by_source_.contains(source)) return absl::OkStatus();
  size_t sources = fleet_.sources().size() + fleet_.unloaded().size();
  if (fleet_.IsLoading()) {
    // New collectors are then held in the standby queue, and have staged nothing.
    for (const auto& [name, collectors] : collectors_)
      sources += is_new(name) && (collectors.active != nullptr || !collectors.standby.empty());
  } else {
    for (const auto& [name, pending] : pending_by_source_) sources += is_new(name);
  }
  if (sources < limits_.max_sources) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the service has reached its limit of ",
                   Pluralize(static_cast<int64_t>(limits_.max_sources), "source"),
                   "; use 'rollcall sources forget', or raise its --max-sources"));
}

absl::Status Ingest::HandleHello(const Peer& peer, v1::Hello hello) {
  RETURN_IF_ERROR(CheckSourceName(hello.source()));
  RETURN_IF_ERROR(CheckSourceLabels(hello.labels()));
  if (hello.run().empty()) return InvalidArgument("the hello has no run id");
  RETURN_IF_ERROR(CheckIdentity(hello));
  if (const Source* known = fleet_.FindSource(hello.source());
      known != nullptr && !known->state().refusal().empty())
    RETURN_IF_ERROR(CheckQuota(hello.source(), known->state()));
  RETURN_IF_ERROR(CheckSourceLimit(hello.source()));
  if (StandbyCount(hello.source()) >= kMaxStandbys)
    return absl::ResourceExhaustedError(absl::StrCat("source ", hello.source(),
                                                     " has reached its limit of ", kMaxStandbys,
                                                     " standby collectors"));
  const v1::Hello& stored = sessions_[peer].hello = std::move(hello);
  SourceCollectors& collectors = collectors_[stored.source()];
  if (!TryActivate(peer, collectors)) collectors.standby.push_back(peer);
  return absl::OkStatus();
}

bool Ingest::MayActivate(const v1::Hello& hello, const SourceCollectors& collectors) const {
  const std::string& source = hello.source();
  const Source* known = fleet_.FindSource(source);
  if (collectors.active == nullptr && (known == nullptr || !leases_.IsConnectedElsewhere(source)))
    return true;
  // A run that opens a new stream has lost its old one, even if the service has not noticed yet.
  if (hello.run() == (collectors.active != nullptr ? sessions_.at(collectors.active).hello.run()
                                                   : known->state().run()))
    return true;
  const absl::Time now = clock_.Now();
  return known != nullptr && !pending_by_source_.contains(source) && known->IsSilent(now) &&
         now - collectors.activated_at > kSilentAfter;
}

bool Ingest::TryActivate(const Peer& peer, SourceCollectors& collectors) {
  Session& session = sessions_.at(peer);
  if (const std::string& source = session.hello.source();
      fleet_.IsLoading() &&
      (fleet_.unloaded().contains(source) || !admitted_while_loading_.contains(source)))
    return false;
  if (!MayActivate(session.hello, collectors)) {
    if (std::exchange(session.standby_sent, true)) return false;
    spdlog::info("source {}: another collector connected and is on standby",
                 session.hello.source());
    v1::SyncResponse response;
    response.mutable_standby();
    peer->Send(std::move(response));
    return false;
  }
  if (const absl::Status status = CheckIdentity(session.hello); !status.ok()) {
    Close(peer, status);
    return true;
  }
  // Changes staged under a lease that has since been lost must not be committed under a new lease.
  if (leases_.LostAnyLease()) DropUnleasedSources();
  if (!leases_.Acquire(session.hello.source(), /*connected=*/true)) return false;
  Activate(peer);
  return true;
}

void Ingest::Activate(const Peer& peer) {
  const v1::Hello& hello = sessions_.at(peer).hello;
  SourceCollectors& collectors = collectors_[hello.source()];
  if (const Peer fenced = collectors.active)
    Close(fenced, absl::AbortedError("another stream has taken over this source"));
  collectors.active = peer;
  collectors.activated_at = clock_.Now();
  spdlog::info("source {}: collector connected", hello.source());

  PendingCommit& pending = PendingFor(hello.source());
  // No pool is evaluated until everything is loaded, so a relapse may come and go unseen.
  if (fleet_.IsLoading()) pending.RecordGap(absl::FromUnixMillis(pending.state().last_heard()));
  pending.Begin(hello);
  v1::Welcome& welcome = *replies_.emplace_back(Reply{peer}).response.mutable_welcome();
  welcome.set_epoch(store_.epoch());
  welcome.set_last_batch(pending.state().last_batch());
}

void Ingest::PromoteStandbys() {
  for (auto& [source, collectors] : collectors_) {
    if (collectors.standby.empty()) continue;
    for (const Peer& next : std::exchange(collectors.standby, {})) {
      if (!TryActivate(next, collectors)) collectors.standby.push_back(next);
    }
  }
}

void Ingest::DropUnleasedSources() {
  const auto is_lost = [this](const std::string& source) { return !leases_.IsHeld(source); };
  for (auto& [source, collectors] : collectors_) {
    if (collectors.active != nullptr && is_lost(source))
      Close(Peer(collectors.active),
            absl::AbortedError("another replica has taken over this source"));
  }
  if (std::erase_if(pending_by_source_,
                    [&](const auto& staged) { return is_lost(staged.first); }) == 0)
    return;
  std::erase_if(pending_.entries, [&](const LogEntry& entry) { return is_lost(entry.source); });
  std::erase_if(pending_.confirmations,
                [&](const auto& confirmation) { return is_lost(confirmation.first); });
}

absl::Status Ingest::Handle(const Peer& peer, v1::SyncRequest request) {
  const std::string& source = sessions_.at(peer).hello.source();
  if (ActivePeer(source) != peer)
    return InvalidArgument("a collector must wait for Welcome before it sends anything else");
  PendingCommit& pending = PendingFor(source);
  const auto acknowledge = [&] {
    replies_.emplace_back(Reply{peer})
        .response.mutable_acknowledgement()
        ->set_batch(pending.state().last_batch());
  };
  if (request.has_batch()) {
    if (absl::Status quota = CheckQuota(source, pending.state()); !quota.ok()) {
      pending.MarkRefused(quota.message());
      return quota;
    }
    RETURN_IF_ERROR(pending.Add(std::move(*request.mutable_batch())));
    acknowledge();
  } else if (request.has_heartbeat()) {
    CountSilence(sessions_.at(peer), pending);
    pending.Heartbeat(std::move(*request.mutable_heartbeat()));
    acknowledge();
  } else if (request.has_confirmation()) {
    v1::Confirmation& confirmation = *request.mutable_confirmation();
    CountSilence(sessions_.at(peer), pending);
    pending.Heartbeat(std::move(*confirmation.mutable_coverage()));
    if (confirmation.problem().empty()) pending.MarkConfirmed();
    pending_.confirmations.emplace_back(source, std::move(confirmation));
  }
  return absl::OkStatus();
}

// A collector that was frozen keeps its stream and loses nothing, but its verdicts were UNKNOWN.
void Ingest::CountSilence(Session& session, PendingCommit& pending) {
  const absl::Duration now = clock_.Elapsed();
  const std::optional<absl::Duration> before = std::exchange(session.last_heard, now);
  // The clock of a local playback jumps from one event to the next.
  if (before && now - *before > kSilentAfter && !session.hello.local() && !pending.state().in_gap())
    pending.CountGap();
}

Ingest::Committed Ingest::Commit() {
  if (leases_.LostAnyLease()) DropUnleasedSources();
  PromoteStandbys();
  absl::Status outcome;
  while (true) {
    pending_.sources.clear();
    if (pending_by_source_.empty()) {
      replies_.clear();
      return {};
    }
    for (const auto& [name, pending] : pending_by_source_)
      pending_.sources.push_back({name, pending.state()});
    outcome = store_.Append(clock_.Now(), pending_.entries, pending_.sources);
    if (!IsFenced(outcome)) break;
    // The other sources are committed without the fenced one. Each retry has fewer, so this ends.
    const size_t sources = pending_by_source_.size();
    DropUnleasedSources();
    if (pending_by_source_.size() == sources) break;
  }
  pending_by_source_.clear();
  Committed committed = std::exchange(pending_, {});
  std::vector<Reply> replies = std::exchange(replies_, {});
  if (!outcome.ok()) {
    for (const NamedSourceState& source : committed.sources) {
      if (const Peer peer = ActivePeer(source.name)) {
        Close(peer, absl::UnavailableError(absl::StrCat("the store failed: ", outcome.message())));
      }
    }
    return {.outcome = outcome};
  }
  for (Reply& reply : replies) {
    const auto session = sessions_.find(reply.peer);
    if (session != sessions_.end() && !session->second.closed)
      reply.peer->Send(std::move(reply.response));
  }
  return committed;
}

void Ingest::Close(const Peer& peer, const absl::Status& status) {
  spdlog::warn("closing a collector's stream: {}", Printable(status.message()));
  Deactivate(peer);
  sessions_.at(peer).closed = true;
  peer->Close(status);
}

void Ingest::CloseAll(const absl::Status& status) {
  collectors_.clear();
  pending_by_source_.clear();
  pending_ = {};
  replies_.clear();
  for (auto& [peer, session] : sessions_) {
    if (!std::exchange(session.closed, true)) peer->Close(status);
  }
}

void Ingest::Disconnect(const Peer& peer) {
  if (!sessions_.contains(peer)) return;
  Deactivate(peer);
  sessions_.erase(peer);
}

void Ingest::Deactivate(const Peer& peer) {
  const auto collectors = collectors_.find(sessions_.at(peer).hello.source());
  if (collectors == collectors_.end()) return;
  std::erase(collectors->second.standby, peer);
  if (collectors->second.active != peer) return;
  collectors->second.active = nullptr;
  spdlog::info("source {}: collector disconnected", collectors->first);
}

Ingest::Peer Ingest::ActivePeer(const std::string& source) const {
  const auto collectors = collectors_.find(source);
  return collectors == collectors_.end() ? nullptr : collectors->second.active;
}

bool Ingest::IsConnected(const std::string& source) const {
  return ActivePeer(source) != nullptr || leases_.IsConnectedElsewhere(source);
}

int Ingest::StandbyCount(const std::string& source) const {
  const auto collectors = collectors_.find(source);
  return collectors == collectors_.end() ? 0 : static_cast<int>(collectors->second.standby.size());
}

PendingCommit& Ingest::PendingFor(const std::string& source) {
  return pending_by_source_
      .try_emplace(source, source, fleet_.FindSource(source), pending_.entries, clock_.Now())
      .first->second;
}

}  // namespace rollcall
