#pragma once

#include <array>
#include <string_view>

#include "k8s_auth/settings/setting.h"
#include "providers/azure/logins/methods.h"

// The settings as `azure` reads them. dialects.cpp and terraform.cpp give some other meanings.
namespace k8s_auth::azure {

// Headings in --help.
inline constexpr std::string_view kForClouds = "Other Azure clouds";
inline constexpr std::string_view kForWorkloads = "Workload identity (--login workloadidentity)";
inline constexpr std::string_view kForPrincipals = "A service principal (--login spn)";
inline constexpr std::string_view kForHosts = "A managed identity (--login msi)";
inline constexpr std::string_view kForAz = "The Azure CLI (--login azurecli)";
inline constexpr std::string_view kForPeople = "A person (--login interactive, devicecode or ropc)";
inline constexpr std::string_view kForOtherTokens = "Tokens for Arc and for older clusters";
inline constexpr std::string_view kForVariables = "Which variables are read";
inline constexpr std::string_view kForKubelogin = "Accepted for kubelogin's sake";

std::string_view check_tenant(std::string_view value);
std::string_view check_region(std::string_view value);
std::string_view check_token_proxy(std::string_view value);
std::string_view check_pop_claims(std::string_view value);

inline constexpr Setting kLogin{.flag = "login",
                                .variables = {"AAD_LOGIN_METHOD"},
                                .help = "the login method",
                                .fallback = "workloadidentity",
                                .choices = kMethodNames.data(),
                                .letter = 'l'};
inline constexpr Setting kServerId{
    .flag = "server-id",
    .variables = {"AAD_SERVER_APPLICATION_ID"},
    .help = "the id of the Entra application that the cluster accepts tokens for",
    .fallback = "6dae42f8-4368-4678-94ff-3960e28e3630",
    .remedy = "for AKS it is 6dae42f8-4368-4678-94ff-3960e28e3630 in every cloud"};
inline constexpr Setting kCloud{
    .flag = "environment",
    .variables = {"AAD_ENVIRONMENT_NAME"},
    .help = "the cloud: AzurePublicCloud, AzureUSGovernmentCloud or AzureChinaCloud",
    .group = kForClouds,
    .fallback = "AzurePublicCloud",
    .letter = 'e'};
inline constexpr Setting kCloudFile{.variables = {"AZURE_ENVIRONMENT_FILEPATH"},
                                    .help = "the JSON file that describes AzureStackCloud",
                                    .kind = Kind::kPath};
inline constexpr Setting kAuthorityHost{.flag = "authority-host",
                                        .variables = {"AZURE_AUTHORITY_HOST"},
                                        .help = "Entra's address, in place of the cloud's",
                                        .group = kForClouds,
                                        .kind = Kind::kUrl,
                                        .check = check_https_url};
inline constexpr Setting kTenantId{.flag = "tenant-id",
                                   .variables = {"AZURE_TENANT_ID"},
                                   .help = "the tenant's id or domain",
                                   .check = check_tenant,
                                   .remedy = "`az account show --query tenantId` prints it",
                                   .letter = 't'};
inline constexpr Setting kClientId{
    .flag = "client-id",
    .variables = {"AZURE_CLIENT_ID", "AAD_SERVICE_PRINCIPAL_CLIENT_ID"},
    .help = "the application or managed identity to sign in as",
    .remedy = "use the client id of the application or managed identity, not its object id"};

// Federated tokens.
inline constexpr Setting kTokenFile{
    .flag = "federated-token-file",
    .variables = {"AZURE_FEDERATED_TOKEN_FILE"},
    .help = "workloadidentity: the file that holds the service account's token",
    .group = kForWorkloads,
    .kind = Kind::kPath,
    .remedy =
        "the workload identity webhook sets it in a pod that is created with the label "
        "azure.workload.identity/use: \"true\""};
inline constexpr Setting kTokenProxy{.variables = {"AZURE_KUBERNETES_TOKEN_PROXY"},
                                     .help = "AKS identity binding: where token requests go",
                                     .kind = Kind::kUrl,
                                     .check = check_token_proxy,
                                     .remedy =
                                         "the webhook sets it with the other "
                                         "AZURE_KUBERNETES_* variables"};
inline constexpr Setting kTokenProxyName{.variables = {"AZURE_KUBERNETES_SNI_NAME"},
                                         .help = "AKS identity binding: the TLS server name"};
inline constexpr Setting kTokenProxyCaFile{.variables = {"AZURE_KUBERNETES_CA_FILE"},
                                           .help = "AKS identity binding: a file of trust roots",
                                           .kind = Kind::kPath};
inline constexpr Setting kTokenProxyCaData{.variables = {"AZURE_KUBERNETES_CA_DATA"},
                                           .help = "AKS identity binding: trust roots, as PEM",
                                           .kind = Kind::kSecret};
inline constexpr Setting kTaskClientId{.variables = {"AZURESUBSCRIPTION_CLIENT_ID"},
                                       .help = "azurepipelines: the client id, if unset"};
inline constexpr Setting kTaskTenantId{.variables = {"AZURESUBSCRIPTION_TENANT_ID"},
                                       .help = "azurepipelines: the tenant, if unset",
                                       .check = check_tenant};

// Service principals.
inline constexpr Setting kClientSecret{
    .flag = "client-secret",
    .variables = {"AZURE_CLIENT_SECRET", "AAD_SERVICE_PRINCIPAL_CLIENT_SECRET"},
    .help = "spn: the application's secret",
    .group = kForPrincipals,
    .kind = Kind::kSecret,
    .remedy = "spn needs a secret, --client-secret-file or --client-certificate"};
inline constexpr Setting kClientSecretFile{.flag = "client-secret-file",
                                           .variables = {"AZURE_CLIENT_SECRET_FILE"},
                                           .help = "spn: a file that holds the secret",
                                           .group = kForPrincipals,
                                           .kind = Kind::kPath};
inline constexpr Setting kCertificate{
    .flag = "client-certificate",
    .variables = {"AZURE_CLIENT_CERTIFICATE_PATH", "AAD_SERVICE_PRINCIPAL_CLIENT_CERTIFICATE"},
    .help = "spn: a PEM or PKCS#12 file with the certificate and its key",
    .group = kForPrincipals,
    .kind = Kind::kPath};
inline constexpr Setting kCertificatePassword{
    .flag = "client-certificate-password",
    .variables = {"AZURE_CLIENT_CERTIFICATE_PASSWORD",
                  "AAD_SERVICE_PRINCIPAL_CLIENT_CERTIFICATE_PASSWORD"},
    .help = "spn: that file's password",
    .group = kForPrincipals,
    .kind = Kind::kSecret};

// Managed identities.
inline constexpr Setting kIdentityResourceId{
    .flag = "identity-resource-id",
    .help = "msi: the identity's resource id, if no client id is set",
    .group = kForHosts};
inline constexpr Setting kImdsHost{.variables = {"AZURE_POD_IDENTITY_AUTHORITY_HOST"},
                                   .help = "msi: the instance metadata service",
                                   .kind = Kind::kUrl,
                                   .fallback = "http://169.254.169.254",
                                   .check = check_http_url};
inline constexpr Setting kIdentityEndpoint{
    .variables = {"IDENTITY_ENDPOINT"},
    .help = "msi: the endpoint of App Service, Service Fabric or Arc",
    .kind = Kind::kUrl,
    .fallback = "http://127.0.0.1:40342/metadata/identity/oauth2/token",
    .check = check_http_url};
inline constexpr Setting kIdentityHeader{.variables = {"IDENTITY_HEADER"},
                                         .help = "msi: the secret of App Service or Service Fabric",
                                         .kind = Kind::kSecret};
inline constexpr Setting kIdentityThumbprint{.variables = {"IDENTITY_SERVER_THUMBPRINT"},
                                             .help = "msi: Service Fabric's certificate"};
inline constexpr Setting kArcMarker{
    .variables = {"IMDS_ENDPOINT"}, .help = "msi: marks an Arc machine", .kind = Kind::kUrl};
inline constexpr Setting kMsiEndpoint{.variables = {"MSI_ENDPOINT"},
                                      .help = "msi: the endpoint of Azure ML or Cloud Shell",
                                      .kind = Kind::kUrl,
                                      .check = check_http_url};
inline constexpr Setting kMsiSecret{
    .variables = {"MSI_SECRET"}, .help = "msi: Azure ML's secret", .kind = Kind::kSecret};
inline constexpr Setting kDefaultIdentity{.variables = {"DEFAULT_IDENTITY_CLIENT_ID"},
                                          .help = "msi: Azure ML's own identity"};

// Azure's command-line tools.
inline constexpr Setting kSubscription{.flag = "subscription",
                                       .help = "azurecli: the subscription whose account to use",
                                       .group = kForAz,
                                       .letter = 's'};
inline constexpr Setting kAzConfigDir{
    .variables = {"AZURE_CONFIG_DIR"}, .help = "azurecli: az's folder", .kind = Kind::kPath};
inline constexpr Setting kAzdConfigDir{
    .variables = {"AZD_CONFIG_DIR"}, .help = "azd: azd's folder", .kind = Kind::kPath};

// People.
inline constexpr Setting kUsername{.flag = "username",
                                   .variables = {"AZURE_USERNAME", "AAD_USER_PRINCIPAL_NAME"},
                                   .help = "ropc: the account to sign in as",
                                   .group = kForPeople};
inline constexpr Setting kPassword{.flag = "password",
                                   .variables = {"AZURE_PASSWORD", "AAD_USER_PRINCIPAL_PASSWORD"},
                                   .help = "ropc: its password",
                                   .group = kForPeople,
                                   .kind = Kind::kSecret};
inline constexpr Setting kLoginHint{.flag = "login-hint",
                                    .help = "devicecode, interactive: the account to sign in as",
                                    .group = kForPeople};
inline constexpr Setting kRedirectUrl{.flag = "redirect-url",
                                      .help = "interactive: a URL whose port to listen on",
                                      .group = kForPeople,
                                      .kind = Kind::kUrl};
inline constexpr Setting kBrowser{.variables = {"BROWSER"},
                                  .help = "interactive: the program that opens the sign-in page",
                                  .kind = Kind::kText,
                                  .operator_only = true};

// Kinds of token, and regions.
inline constexpr Setting kPopEnabled{
    .flag = "pop-enabled",
    .variables = {"AAD_IS_POP_TOKEN_ENABLED"},
    .help = "spn, ropc, interactive: a PoP token, for Arc clusters",
    .group = kForOtherTokens,
    .kind = Kind::kSwitch};
inline constexpr Setting kPopClaims{.flag = "pop-claims",
                                    .variables = {"AAD_POP_TOKEN_CLAIMS"},
                                    .help = "the PoP token's claims: u=<the cluster's ARM id>",
                                    .group = kForOtherTokens,
                                    .check = check_pop_claims,
                                    .remedy = "a PoP token needs u= and the cluster's ARM id",
                                    .per_cluster = true};
inline constexpr Setting kLegacy{.flag = "legacy",
                                 .help = "spn, devicecode: a token whose audience starts with spn:",
                                 .group = kForOtherTokens,
                                 .kind = Kind::kSwitch};
inline constexpr Setting kRegion{.variables = {"AZURE_REGIONAL_AUTHORITY_NAME"},
                                 .help = "the region of a regional authority, or TryAutoDetect",
                                 .check = check_region};
inline constexpr Setting kForcedRegion{.variables = {"MSAL_FORCE_REGION"},
                                       .help = "the same, if that is unset",
                                       .check = check_region};
inline constexpr Setting kLocalRegion{.variables = {"REGION_NAME"},
                                      .help = "the region that TryAutoDetect takes",
                                      .kind = Kind::kText};

// Terraform's azurerm provider.
inline constexpr Setting kUseAzurerm{.flag = "use-azurerm-env-vars",
                                     .help = "read Terraform's ARM_* variables",
                                     .group = kForVariables,
                                     .kind = Kind::kSwitch};
inline constexpr Setting kUseAksIdentity{
    .flag = "use-aks-workload-identity",
    .variables = {"ARM_USE_AKS_WORKLOAD_IDENTITY"},
    .help = "read ARM_* and the webhook's variables, which must agree",
    .group = kForVariables,
    .kind = Kind::kSwitch};
inline constexpr Setting kArmClientId{.variables = {"ARM_CLIENT_ID"},
                                      .help = "Terraform: the client id"};
inline constexpr Setting kArmClientIdFile{.variables = {"ARM_CLIENT_ID_FILE_PATH"},
                                          .help = "Terraform: a file that holds the client id",
                                          .kind = Kind::kPath};
inline constexpr Setting kArmTenantId{
    .variables = {"ARM_TENANT_ID"}, .help = "Terraform: the tenant", .check = check_tenant};
inline constexpr Setting kArmCloud{.variables = {"ARM_ENVIRONMENT"},
                                   .help = "Terraform: public, usgovernment or china"};
inline constexpr Setting kArmSecret{
    .variables = {"ARM_CLIENT_SECRET"}, .help = "Terraform: the secret", .kind = Kind::kSecret};
inline constexpr Setting kArmSecretFile{.variables = {"ARM_CLIENT_SECRET_FILE_PATH"},
                                        .help = "Terraform: a file that holds the secret",
                                        .kind = Kind::kPath};
inline constexpr Setting kArmCertificate{.variables = {"ARM_CLIENT_CERTIFICATE_PATH"},
                                         .help = "Terraform: the certificate file",
                                         .kind = Kind::kPath};
inline constexpr Setting kArmCertificateData{.variables = {"ARM_CLIENT_CERTIFICATE"},
                                             .help = "Terraform: that file's content, in base64",
                                             .kind = Kind::kSecret};
inline constexpr Setting kArmCertificatePassword{.variables = {"ARM_CLIENT_CERTIFICATE_PASSWORD"},
                                                 .help = "Terraform: the certificate's password",
                                                 .kind = Kind::kSecret};
inline constexpr Setting kArmToken{.variables = {"ARM_OIDC_TOKEN"},
                                   .help = "Terraform: the federated token",
                                   .kind = Kind::kSecret};
inline constexpr Setting kArmTokenFile{.variables = {"ARM_OIDC_TOKEN_FILE_PATH"},
                                       .help = "Terraform: a file that holds the federated token",
                                       .kind = Kind::kPath};

// kubelogin's switches.
inline constexpr Setting kFlagsOnly{.flag = "disable-environment-override",
                                    .help = "ignore the variables that stand for flags",
                                    .group = kForVariables,
                                    .kind = Kind::kSwitch};
inline constexpr Setting kNoDiscovery{.flag = "disable-instance-discovery",
                                      .help = "no effect: no discovery request is ever sent",
                                      .group = kForKubelogin,
                                      .kind = Kind::kSwitch};

inline constexpr std::array kSettings{&kLogin,
                                      &kServerId,
                                      &kCloud,
                                      &kCloudFile,
                                      &kAuthorityHost,
                                      &kTenantId,
                                      &kClientId,
                                      &kTokenFile,
                                      &kTokenProxy,
                                      &kTokenProxyName,
                                      &kTokenProxyCaFile,
                                      &kTokenProxyCaData,
                                      &kTaskClientId,
                                      &kTaskTenantId,
                                      &kClientSecret,
                                      &kClientSecretFile,
                                      &kCertificate,
                                      &kCertificatePassword,
                                      &kIdentityResourceId,
                                      &kImdsHost,
                                      &kIdentityEndpoint,
                                      &kIdentityHeader,
                                      &kIdentityThumbprint,
                                      &kArcMarker,
                                      &kMsiEndpoint,
                                      &kMsiSecret,
                                      &kDefaultIdentity,
                                      &kSubscription,
                                      &kAzConfigDir,
                                      &kAzdConfigDir,
                                      &kUsername,
                                      &kPassword,
                                      &kLoginHint,
                                      &kRedirectUrl,
                                      &kBrowser,
                                      &kPopEnabled,
                                      &kPopClaims,
                                      &kLegacy,
                                      &kRegion,
                                      &kForcedRegion,
                                      &kLocalRegion,
                                      &kUseAzurerm,
                                      &kUseAksIdentity,
                                      &kArmClientId,
                                      &kArmClientIdFile,
                                      &kArmTenantId,
                                      &kArmCloud,
                                      &kArmSecret,
                                      &kArmSecretFile,
                                      &kArmCertificate,
                                      &kArmCertificateData,
                                      &kArmCertificatePassword,
                                      &kArmToken,
                                      &kArmTokenFile,
                                      &kFlagsOnly,
                                      &kNoDiscovery};

}  // namespace k8s_auth::azure
