#include "k8s_auth/settings/layer.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/os/system.h"

namespace k8s_auth {

const Assignment* Layer::find(std::string_view name) const {
  const auto last = std::find_if(assignments.rbegin(), assignments.rend(),
                                 [name](const Assignment& one) { return one.name == name; });
  return last == assignments.rend() ? nullptr : &*last;
}

std::string Layer::value_of(std::string_view name) const {
  const Assignment* assignment = find(name);
  return assignment == nullptr ? "" : assignment->value;
}

std::string Layer::origin_of(const Assignment& assignment) const {
  if (holds_flags()) {
    return "--" + assignment.name + (place.empty() ? "" : " in " + place);
  }
  return assignment.line > 0 ? fmt::format("{} at {}:{}", assignment.name, place, assignment.line)
                             : assignment.name + " in " + place;
}

Layer process_layer() {
  Layer layer{.rank = Layer::Rank::kProcess, .place = "the process environment"};
  for (const std::string_view text : process_environment()) {
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      layer.assignments.push_back(
          {std::string{text.substr(0, equals)}, std::string{text.substr(equals + 1)}});
    }
  }
  return layer;
}

}  // namespace k8s_auth
