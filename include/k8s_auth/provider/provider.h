#pragma once

#include <span>
#include <string_view>

#include "k8s_auth/provider/catalogue.h"
#include "k8s_auth/provider/login.h"
#include "k8s_auth/settings/settings.h"

namespace k8s_auth {

// A command that prints a token.
struct Provider {
  std::string_view command;  // "get-token"
  std::string_view cloud;    // "azure": the `provider` field of the output
  std::string_view summary;
  std::string_view examples;  // for --help: lines that end in a newline
  SettingTable settings;      // every flag and variable that it reads, beyond the common ones
  Catalogue errors;

  // Optional: redeclares settings, common ones too, before any is read.
  void (*adapt)(Settings&) = nullptr;

  // Ends with `raise_faults`. Of `io` it may use only the clock and `person_present`.
  Login (*resolve)(Settings&, const Io& io) = nullptr;

  bool every_failure_exits_1 = false;    // as kubelogin does
  bool reads_kubeconfig_itself = false;  // --kubeconfig names a cluster to ask, not a login
};

}  // namespace k8s_auth
