#pragma once

#include <memory>
#include <string>

#include "services/collector/collector.h"
#include "services/engine/engine.h"

namespace rollcall {

// A single-threaded Sync stream between a collector and an engine. Messages are delivered only
// during RunUntilIdle().
class SteppedStream {
 public:
  SteppedStream(Collector& collector, Engine& engine, const std::string& identity);
  ~SteppedStream();

  // Exchanges messages, runs confirmation rounds and steps the engine until nothing more happens.
  void RunUntilIdle();

  // Why the engine closed the stream; OK while it is open.
  const absl::Status& status() const;

 private:
  class Peer;

  Collector& collector_;
  Engine& engine_;
  std::shared_ptr<Peer> peer_;
};

}  // namespace rollcall
