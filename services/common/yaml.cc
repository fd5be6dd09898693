#include "services/common/yaml.h"

#include <sstream>

#include <absl/strings/numbers.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "services/common/json.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

constexpr size_t kMaxAliasBytes = size_t{64} << 20U;
constexpr size_t kMaxNestingDepth = 200;

std::string ScalarToJson(const std::string& tag, const std::string& text) {
  int64_t number = 0;
  const bool is_integer = absl::SimpleAtoi(text, &number) && absl::StrCat(number) == text;
  const bool unquoted = tag == "?";
  return unquoted && (is_integer || text == "true" || text == "false") ? text : JsonQuote(text);
}

// Writes JSON straight from the parser's events. A tree of YAML::Node would take some fifty times
// the file's size in memory.
class JsonWriter final : public YAML::EventHandler {
 public:
  // `alias_bytes` is the size of all alias expansions so far, shared by the documents of one file.
  explicit JsonWriter(size_t& alias_bytes) : alias_bytes_(alias_bytes) {}

  YamlDocument Take() { return {std::move(out_), line_}; }

  void OnDocumentStart(const YAML::Mark& mark) override { line_ = mark.line + 1; }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { Leaf("null", anchor); }
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (AtKey() && tag == "?" && value == "<<") {
      open_.back().merging = true;
      ++open_.back().values;
      return;
    }
    Leaf(ScalarToJson(tag, value), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (anchor >= anchors_.size() || anchors_[anchor].empty()) {
      throw YAML::ParserException(mark, "an alias refers to the value that contains it");
    }
    CountAliasBytes(mark, anchors_[anchor].size());
    Leaf(anchors_[anchor], YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(mark, '[', anchor);
  }
  void OnSequenceEnd() override { Close(']'); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(mark, '{', anchor);
  }
  void OnMapEnd() override { Close('}'); }

 private:
  struct Container {
    size_t start = 0;
    YAML::anchor_t anchor = YAML::NullAnchor;
    YAML::Mark mark;
    size_t values = 0;     // Includes keys.
    bool merging = false;  // The next value belongs to a "<<" key.
    std::string merged;    // Merged fields. They go last, so that the map's own fields win.
  };

  bool AtKey() const {
    return !open_.empty() && out_[open_.back().start] == '{' && open_.back().values % 2 == 0;
  }

  void CountAliasBytes(const YAML::Mark& mark, size_t bytes) {
    alias_bytes_ += bytes;
    if (alias_bytes_ > kMaxAliasBytes) {
      throw YAML::ParserException(mark, "its aliases expand to more than 64 MiB");
    }
  }

  void Leaf(const std::string& json, YAML::anchor_t anchor) {
    const size_t start = out_.size();
    out_ += AtKey() && json.front() != '"' ? JsonQuote(json) : json;
    Finish(start, anchor);
  }

  void Open(const YAML::Mark& mark, char bracket, YAML::anchor_t anchor) {
    if (AtKey()) throw YAML::ParserException(mark, "a key is not text; is this a template?");
    if (open_.size() >= kMaxNestingDepth) {
      throw YAML::ParserException(mark, "it is nested more than 200 deep");
    }
    open_.push_back({.start = out_.size(), .anchor = anchor, .mark = mark});
    out_ += bracket;
  }

  void Close(char bracket) {
    const Container closed = std::move(open_.back());
    open_.pop_back();
    out_ += closed.merged;
    if (out_.back() == ',') out_.pop_back();
    out_ += bracket;
    if (closed.anchor != YAML::NullAnchor) CountAliasBytes(closed.mark, out_.size() - closed.start);
    Finish(closed.start, closed.anchor);
  }

  // Ends the value that was written from `start` on.
  void Finish(size_t start, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      anchors_.resize(std::max(anchors_.size(), anchor + 1));
      anchors_[anchor] = out_.substr(start);
    }
    if (open_.empty()) return;
    Container& parent = open_.back();
    if (std::exchange(parent.merging, false)) {
      Merge(out_.substr(start), parent);
      out_.resize(start);
    } else {
      out_ += AtKey() ? ':' : ',';
    }
    ++parent.values;
  }

  static void Merge(const std::string& json, Container& into) {
    JsonParser parser;
    const Json value = parser.Parse(json).value_or(Json());
    for (const Json& map : value.IsArray() ? value.Items() : std::vector<Json>{value}) {
      for (const auto& [key, field] : map.Fields()) {
        absl::StrAppend(&into.merged, JsonQuote(key), ":", field.Serialize(), ",");
      }
    }
  }

  size_t& alias_bytes_;
  std::string out_;
  int line_ = 0;
  std::vector<Container> open_;
  std::vector<std::string> anchors_;
};

}  // namespace

absl::StatusOr<std::vector<YamlDocument>> YamlToJson(const std::string& yaml) {
  std::vector<YamlDocument> documents;
  std::istringstream input(yaml);
  size_t alias_bytes = 0;
  try {
    YAML::Parser parser(input);
    // On some stray characters yaml-cpp returns empty documents forever, so limit their number to
    // the size of the text.
    for (size_t count = 0; count <= yaml.size(); ++count) {
      JsonWriter writer(alias_bytes);
      if (!parser.HandleNextDocument(writer)) return documents;
      YamlDocument document = writer.Take();
      if (document.json != "null") documents.push_back(std::move(document));
    }
  } catch (const YAML::Exception& error) {
    return InvalidArgument("line ", error.mark.line + 1, ": not valid YAML: ", error.msg);
  }
  return InvalidArgument("not valid YAML: it has a stray character between documents");
}

}  // namespace rollcall
