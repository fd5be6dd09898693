#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall {

// A Kubernetes label selector: "a=b,c!=d,e,!f,g in (h,i),j notin (k)". An empty one matches all.
class Selector {
 public:
  // Returns a label's value, or null if there is no such label.
  using Labels = std::function<const std::string*(absl::string_view key)>;

  static absl::StatusOr<Selector> Parse(absl::string_view text);

  bool Matches(const Labels& labels) const;
  // Whether a label that is present fails a term. Unlike a missing one, that can be changed only
  // by overriding it.
  bool IsContradictedBy(const Labels& labels) const;

  // Whether a selector can name this key and value.
  static bool IsValidLabel(absl::string_view key, absl::string_view value);

 private:
  struct Term {
    std::string key;
    std::vector<std::string> values;  // If empty, the term tests only that the label exists.
    bool negated = false;

    bool Matches(const std::string* value) const;
  };
  static absl::StatusOr<Term> ParseTerm(absl::string_view text);

  std::vector<Term> terms_;
};

}  // namespace rollcall
