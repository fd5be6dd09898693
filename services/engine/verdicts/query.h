#pragma once

#include <string>
#include <vector>

#include "services/common/selector.h"
#include "services/engine/verdicts/requirements.h"

namespace rollcall {

// A target, checked and parsed, as a test of objects.
struct Matcher {
  v1::Target target;
  std::vector<KindInfo> kinds;
  Selector selector;

  static absl::StatusOr<Matcher> Parse(const v1::Target& target, const Providers& providers);

  bool Matches(const std::string& source, const v1::Record& record) const;
  bool MatchesKind(Kind kind) const;

  // The target as a reference, for a verdict on something that was not found.
  v1::ObjectRef AsRef() const;
};

// Fails if a target with a name fits several of `found`, unless it fits one in each source of a
// glob.
absl::Status CheckUnambiguous(const v1::Target& target, const std::vector<v1::ObjectRef>& found);

// The targets of a request with their requirements, checked and parsed.
struct Query {
  // Requirements on a sum over several objects.
  struct Totals {
    int min_ready = 0;
    int min_sources = 0;
  };
  struct Part {
    Matcher matcher;
    Requirements requirements;
    std::vector<Matcher> exclude;
    std::string role;
    Totals totals;

    bool Excludes(const std::string& source, const v1::Record& record) const;
  };

  std::vector<Part> parts;
  Requirements requirements;
  Totals totals;
  AccessScope access;

  // INVALID_ARGUMENT, or PERMISSION_DENIED for a target that is plainly outside the clearance.
  static absl::StatusOr<Query> Parse(const google::protobuf::RepeatedPtrField<v1::Target>& targets,
                                     const v1::Requirements& requirements,
                                     const Providers& providers, const AccessScope& access = {});
};

}  // namespace rollcall
