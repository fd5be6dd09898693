rollcall_library(engine
  SOURCES upkeep.cc capacity.cc engine.cc event_loop.cc history.cc ingest.cc listing.cc pools.cc rounds.cc service.cc staging.cc
          waits.cc
  PUBLIC rollcall::verdicts absl::any_invocable
  PRIVATE spdlog::spdlog)
