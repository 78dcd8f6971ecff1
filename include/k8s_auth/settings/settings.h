#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/paths.h"
#include "k8s_auth/settings/setting.h"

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
  [[nodiscard]] const Assignment* find_setting(const Setting& setting) const {  // by its own name
    return find(holds_flags() ? setting.flag : setting.variables[0]);
  }
  [[nodiscard]] std::string value_of(std::string_view name) const;  // empty when absent
  [[nodiscard]] std::string origin_of(const Assignment& assignment) const;
};

Layer process_layer();

struct Value {
  std::string text;           // empty when the setting is missing or emptied
  std::string origin;         // empty when nothing defines it; "default" for the fallback
  std::string source;         // the variable or "--flag" that supplied it
  bool is_in_stanza = false;  // a Secret or kubeconfig holds it, and not a file that it names

  explicit operator bool() const { return !text.empty(); }
  [[nodiscard]] bool is_flag() const { return source.starts_with("--"); }
};

// The layers of flags and variables. They never change, and a copy is cheap.
class Settings {
 public:
  // Among env files, the one added later is stronger.
  [[nodiscard]] Settings with(Layer layer) const;

  // Settings in which `declared` is read as `replacement`: other variables, order or fallback.
  [[nodiscard]] Settings redeclaring(const Setting& declared, const Setting& replacement) const;

  [[nodiscard]] const std::vector<Layer>& layers() const { return *layers_; }  // strongest first

  // The value, unchecked and with no fallback: for choosing between logins.
  [[nodiscard]] Value peek(const Setting& declared) const;
  [[nodiscard]] Value peek_flag(const Setting& declared) const;  // empty unless a flag gave it

  // Each value of a repeatable setting in the strongest layer that has any.
  [[nodiscard]] std::vector<Value> all(const Setting& declared) const;

  // A variable that no Secret, kubeconfig or env file may change. Empty when it is unset.
  [[nodiscard]] std::string process_variable(std::string_view name) const;
  [[nodiscard]] bool in_pod() const { return !process_variable("KUBERNETES_SERVICE_HOST").empty(); }

  // False under `doctor --lint`. What is missing here may then be there in the pod.
  [[nodiscard]] bool has_process_environment() const;

  // Whether kubectl, Argo CD or another client runs us, or we act as if it did.
  [[nodiscard]] bool run_by_kubernetes_client() const;

  // The folder that the system's variable names, or else the account's.
  [[nodiscard]] std::string home() const;

  // Reads a variable as a helper program would. It must not outlive these settings.
  [[nodiscard]] Variables variables() const;

  // NAME=value for a helper program: all variables, less a cluster's PATH and loader variables.
  [[nodiscard]] std::vector<std::string> helper_environment() const;

 protected:
  [[nodiscard]] const Setting& in_force(const Setting& declared) const;
  [[nodiscard]] std::vector<Value> candidates(const Setting& setting) const;  // strongest first

 private:
  std::shared_ptr<const std::vector<Layer>> layers_ = std::make_shared<std::vector<Layer>>();
  using Redeclaration = std::pair<const Setting*, Setting>;
  std::vector<Redeclaration> redeclared_;
};

// A switch's state, unchecked and unrecorded.
bool is_switched_on(const Settings& settings, const Setting& setting);

// Reads `K=V` lines with `export`, quotes and comments, `key: value` lines, flat or KV v2 JSON, and
// Vault Agent's `data: map[…]`. Nothing is expanded. Throws 22, with a line and no text.
std::vector<Assignment> parse_env_file(std::string_view text, const std::string& path);

}  // namespace k8s_auth
