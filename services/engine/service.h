#pragma once

#include <array>
#include <functional>
#include <future>
#include <memory>

#include "services/engine/engine.h"
#include "services/engine/event_loop.h"

namespace rollcall {

// An Engine with its own thread, and others that read history, so that a long read never blocks
// ingest. Any thread may call any method.
class Service {
 public:
  static absl::StatusOr<std::unique_ptr<Service>> Start(std::unique_ptr<Store> store,
                                                        const Providers& providers,
                                                        const Clock& clock,
                                                        EngineOptions options = {});
  ~Service();

  const Store& store() const { return *store_; }
  const Providers& providers() const { return providers_; }
  const Clock& clock() const { return clock_; }
  const SupportDates& support_dates() const { return engine_->support_dates(); }

  // After a restart, most tasks are held until the whole fleet has been loaded.
  enum class When { kOnceLoaded, kEvenIfLoading };

  // Runs `task` on the engine's thread, followed by a step.
  void Post(absl::AnyInvocable<void(Engine&)> task, When when = When::kOnceLoaded);
  // Like Post(), but blocks until `task` has run and returns its result. Must not be called from
  // the service's own threads.
  template <typename Task>
  auto PostAndWait(const Task& task, When when = When::kOnceLoaded) {
    std::promise<std::invoke_result_t<Task, Engine&>> result;
    auto future = result.get_future();
    Post([&task,
          result = std::move(result)](Engine& engine) mutable { result.set_value(task(engine)); },
         when);
    return future.get();
  }
  // Like Post(), for a task that delivers a collector's message of size `bytes`, even if loading.
  // If the message is large, tasks posted later may run first.
  void PostMessage(size_t bytes, absl::AnyInvocable<void(Engine&)> task);
  // Each kind of read has a thread, so that a report delays no query, and a query no watch.
  enum class Read { kWatch, kQuery, kReport };
  void PostRead(Read kind, absl::AnyInvocable<void()> task) {
    readers_.at(static_cast<size_t>(kind)).Post(std::move(task));
  }

  // Calls `observer` on the engine's thread after every step once loaded, until it returns false.
  void Observe(std::function<bool(Engine&)> observer);

 private:
  Service(std::unique_ptr<Store> store, std::unique_ptr<Engine> engine, const Providers& providers,
          const Clock& clock, Replication& replication);
  absl::Duration Step();

  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  const Providers& providers_;
  const Clock& clock_;
  Replication& replication_;
  std::vector<absl::AnyInvocable<void(Engine&)>> held_until_loaded_;
  std::vector<std::function<bool(Engine&)>> observers_;
  std::array<EventLoop, 3> readers_;
  EventLoop loop_;
};

}  // namespace rollcall
