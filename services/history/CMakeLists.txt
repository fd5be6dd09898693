rollcall_library(history
  SOURCES entries.cc finished_waits.cc lanes.cc lookup.cc past.cc rollouts.cc timeline.cc
  PUBLIC rollcall::engine)
