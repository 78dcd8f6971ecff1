#pragma once

#include <map>
#include <span>
#include <string>

#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/settings/settings.h"

// The program that a client would really run for a cluster. It is looked up, and never run.
namespace k8s_auth::doctor {

struct FoundProgram {
  enum class Kind { kMissing, kThisBinary, kStockPlugin, kAnother };

  Kind kind = Kind::kMissing;
  std::string path;
};

struct Programs {
  std::map<std::string, FoundProgram> by_name;  // empty under --lint
  bool in_pod = false;
};

// Searches this process's PATH, as the client would its own.
FoundProgram look_up_program(const std::string& name, const Settings& settings);
Programs look_up_programs(std::span<const Cluster> clusters, const Settings& settings);

}  // namespace k8s_auth::doctor
