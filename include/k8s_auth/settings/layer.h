#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace k8s_auth {

struct Assignment {
  std::string name;  // a variable, or a flag without its dashes
  std::string value;
  int line = 0;  // in an env file
};

// One source of settings.
struct Layer {
  // Strongest first. The last two are one environment, as they are under Argo CD.
  enum class Rank { kCommandLine, kClusterArguments, kFile, kClusterEnvironment, kProcess };

  Rank rank = Rank::kProcess;
  std::string place;                    // "the process environment", or a file's name
  std::vector<Assignment> assignments;  // the last of a repeated name wins
  bool from_cluster = false;            // a Secret or kubeconfig supplied or named it

  [[nodiscard]] bool holds_flags() const { return rank <= Rank::kClusterArguments; }
  [[nodiscard]] const Assignment* find(std::string_view name) const;
  [[nodiscard]] std::string value_of(std::string_view name) const;  // empty when absent
  [[nodiscard]] std::string origin_of(const Assignment& assignment) const;
};

Layer process_layer();

}  // namespace k8s_auth
