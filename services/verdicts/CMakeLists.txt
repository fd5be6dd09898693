rollcall_library(verdicts
  SOURCES assess.cc demands.cc evidence.cc judge.cc progress.cc query.cc shares.cc
  PUBLIC rollcall::rollouts)
