rollcall_library(fleet
  SOURCES access_scope.cc dependencies.h fleet.cc index.cc keys.cc links.cc object.cc records.cc
          replay.cc source.cc view.cc
  PUBLIC rollcall::common absl::inlined_vector absl::hash)
