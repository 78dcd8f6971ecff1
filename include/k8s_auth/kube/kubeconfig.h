#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth {

// A user's `exec`, unchecked.
ExecStanza stanza_of(const Json& exec);

// `--kubeconfig` alone; else the files of `KUBECONFIG` that exist; else ~/.kube/config. Throws 21
// when that leaves none.
std::vector<std::string> kubeconfig_paths(SettingsReader& settings,
                                          const Setting& kubeconfig = kKubeconfig);

struct KubeconfigFile {
  Json content;                // an object, which is empty for an empty file
  std::string_view unread;     // the text from the first YAML document's end
  bool has_more_json = false;  // another object follows within that document
};

// Like kubectl, reads only the first document. The result refers to `text`. Throws 22.
KubeconfigFile parse_kubeconfig(std::string_view text, const std::string& path);

// The context called `wanted`, or else the current one, by kubectl's merge rules. `files` maps
// each path to its content, in order.
Cluster select_context(const Json& files, std::string_view wanted,
                       std::string_view flag = kContext.flag);

// All of the above, for the kubeconfig and the context that these settings name.
Cluster load_context(SettingsReader& settings, const Setting& kubeconfig = kKubeconfig,
                     const Setting& context = kContext);

}  // namespace k8s_auth
