#include "services/engine/service.h"

#include "services/common/status_macros.h"

namespace rollcall {
namespace {

// About 2,000 deltas: few enough to stay in the CPU cache from commit to verdict, and to keep each
// step short.
constexpr double kMaxBytesPerStep = 1 << 20;
// Large enough for a heartbeat or a confirmation.
constexpr size_t kSmallMessageBytes = 4 << 10;

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Start(std::unique_ptr<Store> store,
                                                        const Providers& providers,
                                                        const Clock& clock, EngineOptions options) {
  Replication& replication = *options.replication;
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine,
                   Engine::Open(*store, providers, clock, std::move(options)));
  return std::unique_ptr<Service>(
      new Service(std::move(store), std::move(engine), providers, clock, replication));
}

Service::Service(std::unique_ptr<Store> store, std::unique_ptr<Engine> engine,
                 const Providers& providers, const Clock& clock, Replication& replication)
    : store_(std::move(store)),
      engine_(std::move(engine)),
      providers_(providers),
      clock_(clock),
      replication_(replication),
      loop_([this] { return Step(); }) {
  replication_.OnUpdates([this] { Post([](Engine& running) { running.PollSoon(); }); });
}

Service::~Service() {
  replication_.OnUpdates(nullptr);
  loop_.Stop();
  for (EventLoop& reader : readers_) reader.Stop();
}

void Service::Post(absl::AnyInvocable<void(Engine&)> task, When when) {
  loop_.Post([this, when, task = std::move(task)]() mutable {
    if (when == When::kOnceLoaded && engine_->IsLoading())
      return held_until_loaded_.push_back(std::move(task));
    task(*engine_);
  });
}

void Service::PostMessage(size_t bytes, absl::AnyInvocable<void(Engine&)> task) {
  if (bytes <= kSmallMessageBytes) return Post(std::move(task), When::kEvenIfLoading);
  loop_.PostBulk(static_cast<double>(bytes) / kMaxBytesPerStep,
                 [this, task = std::move(task)]() mutable { task(*engine_); });
}

void Service::Observe(std::function<bool(Engine&)> observer) {
  loop_.Post([this, observer = std::move(observer)]() mutable {
    observers_.push_back(std::move(observer));
  });
}

absl::Duration Service::Step() {
  absl::Duration idle = engine_->Step();
  if (engine_->IsLoading()) return idle;
  for (auto& task : std::exchange(held_until_loaded_, {})) {
    task(*engine_);
    idle = absl::ZeroDuration();
  }
  std::erase_if(observers_, [this](const auto& observer) { return !observer(*engine_); });
  return idle;
}

}  // namespace rollcall
