#include "services/common/json.h"

#include <bit>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <simdjson.h>

#include "services/common/json_text.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall {

using Element = simdjson::dom::element;

struct JsonParser::State {
  simdjson::dom::parser parser;
};

struct Json::Access {
  static Element Of(const Json& json) { return std::bit_cast<Element>(json.element_); }

  static Json Wrap(JsonParser* parser, absl::string_view key, Element element) {
    Json json;
    if (element.is_null()) return json;
    json.parser_ = parser;
    json.key_ = key;
    json.element_ = std::bit_cast<decltype(json.element_)>(element);
    return json;
  }
};

namespace {

absl::string_view View(std::string_view text) { return {text.data(), text.size()}; }

void Write(Element element, const std::function<bool(const Json::Path&)>& keep, Json::Path& path,
           std::string& out) {
  const auto close = [&out](char bracket) {
    if (out.back() == ',') out.pop_back();
    out += bracket;
  };
  if (simdjson::dom::object object; element.get(object) == simdjson::SUCCESS) {
    out += '{';
    for (const auto field : object) {
      path.push_back(View(field.key));
      if (keep(path)) {
        absl::StrAppend(&out, JsonQuote(path.back()), ":");
        Write(field.value, keep, path, out);
        out += ',';
      }
      path.pop_back();
    }
    close('}');
  } else if (simdjson::dom::array array; element.get(array) == simdjson::SUCCESS) {
    out += '[';
    for (const Element item : array) {
      Write(item, keep, path, out);
      out += ',';
    }
    close(']');
  } else {
    out += simdjson::minify(element);
  }
}

}  // namespace

void Json::NoteMismatch(absl::string_view expected) const {
  if (!parser_->mismatch_.empty()) return;
  parser_->mismatch_ = absl::StrCat(key_.empty() ? "the document" : key_, " is not ", expected);
}

bool Json::IsObject() const { return exists() && Access::Of(*this).is_object(); }
bool Json::IsArray() const { return exists() && Access::Of(*this).is_array(); }
bool Json::IsString() const { return exists() && Access::Of(*this).is_string(); }

Json Json::operator[](absl::string_view key) const {
  if (!exists()) return {};
  simdjson::dom::object object;
  if (Access::Of(*this).get(object) != simdjson::SUCCESS) {
    NoteMismatch("an object");
    return {};
  }
  for (const auto field : object) {
    if (View(field.key) == key) return Access::Wrap(parser_, View(field.key), field.value);
  }
  return {};
}

std::string Json::String() const {
  if (!exists()) return "";
  const Element element = Access::Of(*this);
  if (std::string_view text; element.get(text) == simdjson::SUCCESS) return std::string(text);
  if (!element.is_object() && !element.is_array()) return simdjson::minify(element);
  NoteMismatch("text");
  return "";
}

int64_t Json::Int() const {
  int64_t number = 0;
  if (!exists() || Access::Of(*this).get(number) == simdjson::SUCCESS) return number;
  // Some tools write 3 as 3.0.
  const std::string text = String();
  if (absl::SimpleAtoi(absl::EndsWith(text, ".0") ? text.substr(0, text.size() - 2) : text,
                       &number)) {
    return number;
  }
  NoteMismatch("a whole number");
  return 0;
}

int32_t Json::Count() const {
  constexpr int64_t kMaxCount = 10'000'000;
  const int64_t number = Int();
  if (number >= 0 && number <= kMaxCount) return static_cast<int32_t>(number);
  NoteMismatch("a number from 0 to 10,000,000");
  return 0;
}

bool Json::Bool() const {
  bool value = false;
  if (!exists() || Access::Of(*this).get(value) == simdjson::SUCCESS) return value;
  if (!absl::SimpleAtob(String(), &value)) NoteMismatch("true or false");
  return value;
}

int64_t Json::Seconds() const {
  std::string text = String();
  if (text.empty()) return 0;
  // YAML libraries rewrite an unquoted time with a space for the T.
  if (text.size() > 10 && text[10] == ' ') text[10] = 'T';
  if (const auto time = ParseRfc3339(text)) return absl::ToUnixSeconds(*time);
  NoteMismatch("an RFC 3339 time");
  return 0;
}

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  if (!exists()) return items;
  if (simdjson::dom::array array; Access::Of(*this).get(array) == simdjson::SUCCESS) {
    items.reserve(array.size());
    for (const Element item : array) items.push_back(Access::Wrap(parser_, key_, item));
  } else {
    NoteMismatch("a list");
  }
  return items;
}

std::vector<std::pair<absl::string_view, Json>> Json::Fields() const {
  std::vector<std::pair<absl::string_view, Json>> fields;
  if (!exists()) return fields;
  if (simdjson::dom::object object; Access::Of(*this).get(object) == simdjson::SUCCESS) {
    fields.reserve(object.size());
    for (const auto field : object) {
      fields.emplace_back(View(field.key), Access::Wrap(parser_, View(field.key), field.value));
    }
  } else {
    NoteMismatch("an object");
  }
  return fields;
}

std::string Json::Serialize(const std::function<bool(const Path&)>& keep) const {
  if (!exists()) return "null";
  if (!keep) return simdjson::minify(Access::Of(*this));
  std::string out;
  Path path;
  Write(Access::Of(*this), keep, path, out);
  return out;
}

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

void JsonParser::Release() { state_ = std::make_unique<State>(); }

absl::StatusOr<Json> JsonParser::Parse(absl::string_view text) {
  mismatch_.clear();
  if (text.empty()) return InvalidArgument("not valid JSON: it is empty");
  Element root;
  simdjson::error_code error = state_->parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::DEPTH_ERROR || error == simdjson::NUMBER_ERROR) {
    const std::string rewritten = WithinParserLimits(text);
    error = state_->parser.parse(rewritten.data(), rewritten.size()).get(root);
  }
  if (error == simdjson::MEMALLOC) return InvalidArgument("there is not enough memory to read it");
  if (error != simdjson::SUCCESS)
    return InvalidArgument("not valid JSON: ", simdjson::error_message(error));
  return Json::Access::Wrap(this, "", root);
}

std::string JsonQuote(absl::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20 || c == 0x7F) {
      absl::StrAppendFormat(&quoted, "\\u%04x", c);
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace rollcall
