#pragma once

#include <functional>
#include <memory>

#include "services/engine/engine.h"
#include "services/engine/event_loop.h"

namespace rollcall {

// An engine with its two threads: one that owns it, and one for reading history, so that a long
// read never holds up ingest. Any thread may call any method.
class Service {
 public:
  static absl::StatusOr<std::unique_ptr<Service>> Start(std::unique_ptr<Store> store,
                                                        const Providers& providers,
                                                        const Clock& clock,
                                                        EngineOptions options = {});
  ~Service();

  const Store& store() const { return *store_; }
  const Providers& providers() const { return providers_; }

  // Runs `task` on the engine's thread, followed by a step.
  void Post(absl::AnyInvocable<void(Engine&)> task);
  // Runs `task` on the reading thread.
  void PostRead(absl::AnyInvocable<void()> task) { reader_.Post(std::move(task)); }

  // Calls `observer` on the engine's thread after every step, until it returns false.
  void Observe(std::function<bool(Engine&)> observer);

 private:
  Service(std::unique_ptr<Store> store, std::unique_ptr<Engine> engine, const Providers& providers);
  absl::Duration Step();

  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  const Providers& providers_;
  std::vector<std::function<bool(Engine&)>> observers_;
  EventLoop reader_;
  EventLoop loop_;
};

}  // namespace rollcall
