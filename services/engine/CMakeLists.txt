rollcall_library(engine
  SOURCES capacity.cc engine.cc event_loop.cc holds.cc ingest.cc listing.cc pools.cc relay.cc
          rounds.cc service.cc staging.cc upkeep.cc wait_ledger.cc waits.cc
  PUBLIC rollcall::verdicts absl::any_invocable
  PRIVATE spdlog::spdlog)
