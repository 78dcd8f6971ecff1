#include "k8s_auth/base/tree_builder.h"

#include <fmt/core.h>

#include <unordered_set>

#include "k8s_auth/base/limits.h"

namespace k8s_auth {
namespace {

using TreeMembers = std::vector<std::pair<std::string, Json>>;

// An object's own members come last, and the first of several merged objects after the others,
// because the last of a repeated key wins.
void expand_merge_key(TreeMembers& members) {
  const auto merge = std::find_if(members.begin(), members.end(), [](const auto& entry) {
    return entry.first == "<<" && entry.second.is_structured();
  });
  if (merge == members.end()) {
    return;
  }
  Json::array_t sources;
  if (merge->second.is_array()) {
    sources = std::move(merge->second.get_ref<Json::array_t&>());
  } else {
    sources.push_back(std::move(merge->second));
  }
  members.erase(merge);
  TreeMembers merged;
  std::reverse(sources.begin(), sources.end());
  for (Json& source : sources) {
    if (source.is_object()) {
      for (auto& [name, value] : source.get_ref<Json::object_t&>()) {
        merged.emplace_back(name, std::move(value));
      }
    }
  }
  members.insert(members.begin(), std::move_iterator{merged.begin()},
                 std::move_iterator{merged.end()});
}

// The library's own insertion searches the whole object, and copies it whenever it grows.
Json object_from(TreeMembers& members) {
  std::vector<bool> superseded(members.size());
  std::unordered_set<std::string_view> later;
  for (std::size_t at = members.size(); at-- > 0;) {
    superseded[at] = !later.insert(members[at].first).second;
  }
  Json object = Json::object();
  auto& entries = object.get_ref<Json::object_t&>();
  entries.reserve(later.size());
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (!superseded[at]) {
      entries.emplace_back(std::move(members[at].first), std::move(members[at].second));
    }
  }
  return object;
}

}  // namespace

void TreeBuilder::open(bool is_object) {
  count_value(open_.size() + 1);
  open_.push_back({.is_object = is_object});
}

void TreeBuilder::key(std::string name) {
  count_value(0);
  open_.back().members.emplace_back(std::move(name), nullptr);
  open_.back().has_key = true;
}

const Json& TreeBuilder::close() {
  Frame frame = std::move(open_.back());
  open_.pop_back();
  if (merge_keys_) {
    expand_merge_key(frame.members);
  }
  return place(frame.is_object ? object_from(frame.members) : Json(std::move(frame.items)));
}

const Json& TreeBuilder::add(Json scalar) {
  count_value(0);
  return place(std::move(scalar));
}

Json TreeBuilder::copy(const Json& value) {
  charge_copy(value, open_.size());
  return value;
}

bool TreeBuilder::expects_key() const {
  return !open_.empty() && open_.back().is_object && !open_.back().has_key;
}

const Json& TreeBuilder::place(Json value) {
  if (open_.empty()) {
    return root_ = std::move(value);
  }
  Frame& parent = open_.back();
  if (!parent.is_object) {
    return parent.items.emplace_back(std::move(value));
  }
  parent.has_key = false;
  return parent.members.back().second = std::move(value);
}

void TreeBuilder::count_value(std::size_t depth) {
  if (depth > kNestingLimit) {
    refuse(fmt::format("is nested deeper than the limit of {} levels", kNestingLimit));
  }
  if (++values_ > kValueLimit) {
    refuse(fmt::format("holds more than the limit of {} keys and values, aliases expanded",
                       kValueLimit));
  }
}

void TreeBuilder::charge_copy(const Json& value, std::size_t depth) {
  count_value(value.is_structured() ? depth + 1 : 0);
  if (value.is_string()) {
    copied_bytes_ += value.get_ref<const std::string&>().size();
  } else if (value.is_structured()) {
    for (auto child = value.begin(); child != value.end(); ++child) {
      copied_bytes_ += value.is_object() ? child.key().size() : 0;
      charge_copy(*child, depth + 1);
    }
  }
  if (copied_bytes_ > kManifestLimit) {
    refuse("has aliases that expand past the limit of " + describe_size(kManifestLimit));
  }
}

void TreeBuilder::refuse(std::string_view excess) const {
  fail({.code = Exit::kInvalid,
        .message = fmt::format("{} {}", what_, excess),
        .help = "check that this is the right input, or split it"});
}

}  // namespace k8s_auth
