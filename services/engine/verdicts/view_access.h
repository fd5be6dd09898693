#pragma once

#include "services/fleet/view.h"

namespace rollcall {

// The parts of a View that are hidden from rules, so that no rule can read an object without
// depending on it. Providers cannot include this header.
struct ViewAccess {
  static const Source& SourceOf(const View& view) { return view.source_; }
  static const ReadSet& ReadsOf(const View& view) { return view.reads_; }
  static const std::list<View>& LinkedViewsOf(const View& view) { return view.linked_; }
};

}  // namespace rollcall
