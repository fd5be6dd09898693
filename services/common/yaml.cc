#include "services/common/yaml.h"

#include <algorithm>
#include <istream>
#include <streambuf>

#include <absl/strings/numbers.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "services/common/json.h"
#include "services/common/json_text.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

constexpr size_t kMaxAliasBytes = size_t{64} << 20U;
// yaml-cpp keeps some 270 bytes for each value of a collection in brackets, until it ends.
constexpr int64_t kMaxFlowValues = 600'000;

// The parser's input. It fails if the parser reads many commas without reporting any value.
class FlowLimiter final : public std::streambuf {
 public:
  explicit FlowLimiter(absl::string_view text) : unread_(text) {}

  void OnValue() { commas_ = 0; }

 private:
  int_type underflow() override {
    if (unread_.empty()) return traits_type::eof();
    chunk_.assign(unread_.data(), std::min<size_t>(unread_.size(), 1 << 16));
    unread_.remove_prefix(chunk_.size());
    line_ += std::count(chunk_.begin(), chunk_.end(), '\n');
    commas_ += std::count_if(chunk_.begin(), chunk_.end(),
                             [](char c) { return c == ',' || c == '[' || c == '{'; });
    if (commas_ > kMaxFlowValues) {
      YAML::Mark mark;
      mark.line = line_;
      throw YAML::ParserException(mark, "over 600,000 values are in brackets; save it as JSON");
    }
    setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
    return traits_type::to_int_type(chunk_[0]);
  }

  absl::string_view unread_;
  std::string chunk_;
  int line_ = 0;
  int64_t commas_ = 0;
};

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
  JsonWriter(FlowLimiter& input, bool split_appended, size_t& alias_bytes,
             std::vector<YamlDocument>& documents)
      : input_(input),
        split_appended_(split_appended),
        alias_bytes_(alias_bytes),
        documents_(documents) {}

  void OnDocumentStart(const YAML::Mark& mark) override { line_ = mark.line + 1; }
  void OnDocumentEnd() override {
    if (documents_.size() >= kMaxListLength)
      throw YAML::ParserException(YAML::Mark(), "it has over 2,000,000 documents");
    if (out_ != "null") documents_.push_back({std::move(out_), line_, std::move(item_lines_)});
    out_.clear();
    item_lines_.clear();
  }

  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { Leaf("null", anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (skipped_depth_ > 0) return input_.OnValue();
    if (open_.size() == 1 && AtKey()) OnTopLevelKey(mark, value);
    if (AtKey() && tag == "?" && value == "<<") {
      open_.back().merging = true;
      ++open_.back().values;
      return;
    }
    Leaf(ScalarToJson(tag, value), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (skipped_depth_ > 0) return;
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

  bool AtTopLevelMap() const { return open_.size() == 1 && out_[0] == '{'; }

  void OnTopLevelKey(const YAML::Mark& mark, const std::string& key) {
    if (open_.back().values == 0) {
      first_key_ = key;
    } else if (split_appended_ && key == first_key_) {
      Close('}');
      OnDocumentEnd();
      OnDocumentStart(mark);
      Open(mark, '{', YAML::NullAnchor);
    }
    in_items_ = key == "items";
  }

  void CountAliasBytes(const YAML::Mark& mark, size_t bytes) {
    alias_bytes_ += bytes;
    if (alias_bytes_ > kMaxAliasBytes) {
      throw YAML::ParserException(mark, "its aliases expand to more than 64 MiB");
    }
  }

  void Leaf(const std::string& json, YAML::anchor_t anchor) {
    input_.OnValue();
    if (skipped_depth_ > 0) return;
    const size_t start = out_.size();
    out_ += AtKey() && json.front() != '"' ? JsonQuote(json) : json;
    Finish(start, anchor);
  }

  void Open(const YAML::Mark& mark, char bracket, YAML::anchor_t anchor) {
    input_.OnValue();
    if (skipped_depth_ == 0 && AtKey())
      throw YAML::ParserException(mark, "a key is not text; is this a template?");
    if (open_.size() >= kMaxNestingDepth) {
      Leaf(std::string(kTooDeep), anchor);
      ++skipped_depth_;
      return;
    }
    if (open_.size() == (in_items_ ? 2 : 1) && !AtTopLevelMap())
      item_lines_.push_back(mark.line + 1);
    open_.push_back({.start = out_.size(), .anchor = anchor, .mark = mark});
    out_ += bracket;
  }

  void Close(char bracket) {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
      return;
    }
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
    if (++parent.values > kMaxListLength)
      throw YAML::ParserException(parent.mark, "a list or map has over 2,000,000 values");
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

  FlowLimiter& input_;
  bool split_appended_;
  size_t& alias_bytes_;
  std::vector<YamlDocument>& documents_;
  std::string first_key_;
  bool in_items_ = false;
  std::vector<int> item_lines_;
  size_t skipped_depth_ = 0;  // How far the parser is inside a value that is nested too deep.
  std::string out_;
  int line_ = 0;
  std::vector<Container> open_;
  std::vector<std::string> anchors_;
};

}  // namespace

absl::StatusOr<std::vector<YamlDocument>> YamlToJson(const std::string& yaml, bool split_appended) {
  std::vector<YamlDocument> documents;
  FlowLimiter limiter(yaml);
  std::istream input(&limiter);
  size_t alias_bytes = 0;
  try {
    YAML::Parser parser(input);
    // On some stray characters yaml-cpp returns empty documents forever, so limit their number to
    // the size of the text.
    for (size_t count = 0; count <= yaml.size(); ++count) {
      JsonWriter writer(limiter, split_appended, alias_bytes, documents);
      if (!parser.HandleNextDocument(writer)) return documents;
    }
  } catch (const YAML::DeepRecursion& error) {
    return InvalidArgument("line ", error.mark.line + 1,
                           ": it is nested too deep for YAML; save it as JSON");
  } catch (const YAML::Exception& error) {
    return InvalidArgument("line ", error.mark.line + 1, ": not valid YAML: ", error.msg);
  }
  return InvalidArgument("not valid YAML: it has a stray character between documents");
}

}  // namespace rollcall
