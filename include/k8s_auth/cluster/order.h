#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s_auth/kube/names.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/trust/api_server.h"

// The `cluster` commands, which move Argo CD's clusters off stored credentials.
namespace k8s_auth::cluster {

enum class Verb { kList, kAdd, kMigrate, kRollback, kRetire };

// What `cluster add` takes beyond a login.
struct Addition {
  std::string context;
  std::string command_line;              // as typed, less a login, for the commands that we print
  std::vector<Assignment> secret_flags;  // as `generate secret` takes them
  std::vector<std::string> namespaces;
  std::string endpoint;   // "kubeconfig", "kube-public" or "internal"
  std::string rights_of;  // a service account's user name; empty for all rights
  bool may_replace = false;
  bool disables_compression = false;
};

struct Order {
  Verb verb = Verb::kList;
  std::vector<std::string> names;
  std::vector<LabelRequirement> selector;
  std::string space;      // Argo CD's. Empty: the context's or the pod's
  std::string hub_flags;  // that lead to the same Argo CD, quoted, for the commands that we print

  std::string context_flags;  // of those, the ones that kubectl has too

  std::vector<std::string> login;  // the words after --
  std::string command;             // by which Argo CD runs this program
  trust::ApiServer api_server;     // what the flags tell of the one cluster that is named
  Addition addition;

  bool applies = false;
  bool wants_json = false;
  Milliseconds patience{};  // for Argo CD's refresh, and for a token's end
  std::size_t jobs = 1;

  // Both are empty without --out.
  std::string folder;
  std::function<void(const std::string& path, const std::string& text)> write_file;

  // Another `cluster` command on the same Argo CD: for a POSIX shell, and for the user's own.
  [[nodiscard]] std::string command_line(std::string_view next, std::string_view name) const;
  [[nodiscard]] std::string advice(std::string_view next, std::string_view name = "") const;
};

// Prints the report. Returns the code of the first cluster that could not be changed, and throws
// what stops them all.
Exit carry_out(const Order& order, SettingsReader& settings);

}  // namespace k8s_auth::cluster
