#pragma once

#include <string>
#include <utility>
#include <vector>

#include "k8s_auth/base/json.h"

namespace k8s_auth {

// Turns a parser's events into a tree, in linear time and within the limits (exit 22). JSON and
// YAML both pass through it.
class TreeBuilder {
 public:
  explicit TreeBuilder(std::string_view what) : what_(what) {}

  void open(bool is_object);
  void key(std::string name);

  // Each returns the finished value, which stays in place until the next event.
  const Json& close();
  const Json& add(Json scalar);

  // Charges for `value` as if it had been parsed again, so that aliases cannot multiply a file.
  Json copy(const Json& value);

  [[nodiscard]] bool expects_key() const;
  Json take() { return std::move(root_); }

  // Lets the members of a `<<` member fill in the keys that an object lacks, as YAML does.
  void enable_merge_keys() { merge_keys_ = true; }

 private:
  using Members = std::vector<std::pair<std::string, Json>>;
  struct Frame {
    bool is_object = false;
    bool has_key = false;
    Members members;
    Json::array_t items;
  };

  const Json& place(Json value);
  void count_value(std::size_t depth);
  void charge_copy(const Json& value, std::size_t depth);
  [[noreturn]] void refuse(std::string_view excess) const;

  std::string what_;
  std::vector<Frame> open_;
  Json root_;
  std::size_t values_ = 0;
  std::size_t copied_bytes_ = 0;
  bool merge_keys_ = false;
};

}  // namespace k8s_auth
