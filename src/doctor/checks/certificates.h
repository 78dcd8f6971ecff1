#pragma once

#include <optional>
#include <string_view>

#include "k8s_auth/doctor/examination.h"
#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/util/time.h"

// A cluster's CA and client certificate, read as strictly as Go reads them. OpenSSL, and a login,
// forgive more.
namespace k8s_auth::doctor {

// Adds what the client would refuse to the cluster's diagnostics, and leaves in the cluster only
// the CAs that the client would trust. It reads a kubeconfig's files, except under --lint.
void check_certificates(Cluster& cluster, bool for_argocd, Depth depth);

// Of the first certificate. Nothing when Go can read none.
std::optional<TimePoint> certificate_expiry(std::string_view pem);

}  // namespace k8s_auth::doctor
