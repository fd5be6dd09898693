#pragma once

#include "services/fleet/view.h"

namespace rollcall {

// The parts of a View that are hidden from rules, so that no rule can read an object without
// depending on it. Providers cannot include this header.
struct ViewAccess {
  static const Source& SourceOf(const View& view) { return view.source_; }
  static const ReadSet& ReadsOf(const View& view) { return view.reads_; }
  static const std::list<View>& LinkedViewsOf(const View& view) { return view.linked_; }
  static View& ViewOf(View& view, const Source& other) { return view.ViewOf(other); }
  static View::Caller& CallerOf(View& view) { return view.caller_; }

  // `view` and every view that has been opened through it.
  static std::vector<const View*> AllViewsOf(const View& view) {
    std::vector<const View*> all = {&view};
    for (size_t i = 0; i < all.size(); ++i) {
      for (const View& linked : all[i]->linked_) all.push_back(&linked);
    }
    return all;
  }
};

}  // namespace rollcall
