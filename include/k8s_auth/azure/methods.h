#pragma once

#include "k8s_auth/azure/inputs.h"

// The logins, each in the file of its name (the two tools' in cli_tools.cpp). One notes its
// settings' faults and returns; the table in provider.cpp names it, and raises them.
namespace k8s_auth::azure {

Login workload_identity(const Inputs& inputs);
Login github_actions(const Inputs& inputs);  // workloadidentity in a GitHub job
Login azure_pipelines(const Inputs& inputs);
Login service_principal(const Inputs& inputs);
Login managed_identity(const Inputs& inputs);
Login azure_cli(const Inputs& inputs);
Login developer_cli(const Inputs& inputs);
Login device_code(const Inputs& inputs);
Login browser(const Inputs& inputs);
Login user_password(const Inputs& inputs);

}  // namespace k8s_auth::azure
