#include "k8s_auth/diag/diagnostic.h"

#include <algorithm>
#include <array>
#include <new>
#include <system_error>

#include "k8s_auth/diag/secret.h"

namespace k8s_auth {
namespace {

constexpr std::array<ExitMeaning, 14> kExitMeanings{{
    {Exit::kOk, "success",
     "nothing is wrong with the login; if the cluster still refuses, run doctor"},
    {Exit::kUsage, "wrong usage",
     "check the command and its flags against --help; get-token exits 1 for every failure, as "
     "kubelogin does"},
    {Exit::kUnclassified, "not classified",
     "read the line on stderr; Argo CD's own plugin and --exit-codes stock give 20 for every "
     "failure"},
    {Exit::kMissing, "a required setting is missing or empty, or there is no credential source",
     "add it to execProviderConfig.env, or check that the pod's identity webhook has run"},
    {Exit::kInvalid,
     "a setting or settings file is invalid: a placeholder, a template, a conflict, bad syntax, or "
     "past a limit",
     "correct the value at the origin that the message gives"},
    {Exit::kCredentialFile,
     "a credential file or helper program is missing, unreadable, empty, malformed or expired",
     "check the mount and its permissions, in both the application controller and the server"},
    {Exit::kNetwork, "network: DNS, connect, proxy or deadline",
     "check the pod's DNS, its network policy and the proxy variables"},
    {Exit::kTls, "TLS: the peer is not trusted",
     "behind a proxy that inspects TLS, add its root with --ca-file; otherwise check the host name "
     "and the clock"},
    {Exit::kUnknownIdentity, "the provider does not know the tenant, application, role or audience",
     "check the ids, and that they belong to this cloud"},
    {Exit::kRefused, "the provider refused the credential",
     "renew the credential, or make the provider trust its issuer, subject and audience"},
    {Exit::kProviderDown,
     "the provider is throttling requests, is down, or sent a reply that cannot be used",
     "try again later; if it lasts, check that the endpoint is right and that no proxy answers in "
     "its place"},
    {Exit::kNeedsPerson, "a person must sign in, and nobody is there",
     "run `argocd-k8s-auth login` in a terminal, or use a login that needs no person"},
    {Exit::kClusterUnauthorized, "doctor only: the cluster answered 401",
     "the cluster does not accept the token: check the audience or cluster name, and that it "
     "trusts this provider"},
    {Exit::kClusterForbidden, "doctor only: the cluster answered 403",
     "the cluster knows the identity but grants it too little: bind a role to it"},
}};

// An invalid value often explains a missing one, and a missing one an unreadable file.
int report_order(const Diagnostic& fault) {
  switch (fault.code) {
    case Exit::kUsage:
      return 0;
    case Exit::kInvalid:
      return 1;
    case Exit::kMissing:
      return 2;
    default:
      return 3;
  }
}

}  // namespace

std::span<const ExitMeaning> exit_meanings() { return kExitMeanings; }

Diagnostic as_warning(Diagnostic diagnostic) {
  diagnostic.severity = Severity::kWarning;
  return diagnostic;
}

Error::Error(Diagnostic fault) : Error(std::vector<Diagnostic>{std::move(fault)}) {}

Error::Error(std::vector<Diagnostic> faults) : faults_(std::move(faults)) {
  if (faults_.empty()) {
    faults_.push_back({.message = "an unexplained failure"});
  }
  for (Diagnostic& fault : faults_) {
    fault.severity = Severity::kFault;
    fault.provider_code = quote_outside(fault.provider_code);
    fault.correlation_id = quote_outside(fault.correlation_id);
    fault.reply = quote_outside(fault.reply);
  }
  std::stable_sort(faults_.begin(), faults_.end(), [](const auto& left, const auto& right) {
    return report_order(left) < report_order(right);
  });
}

const char* Error::what() const noexcept { return faults_.front().message.c_str(); }

void fail(Diagnostic fault) { throw Error{std::move(fault)}; }

std::optional<Diagnostic> current_shortage() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return Diagnostic{
        .code = Exit::kInvalid,
        .message = "this process has reached its own memory limit",
        .help = "raise the limit (`ulimit -v`, or the container's), or split the input"};
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::too_many_files_open) {
      return Diagnostic{.message = "this process has run out of file descriptors",
                        .help = "raise its limit on open files (`ulimit -n`)"};
    }
    if (error.code() == std::errc::resource_unavailable_try_again) {
      // libcurl says the same when its resolver's thread gets no descriptors.
      return Diagnostic{.message = "this process cannot start another thread or program",
                        .help =
                            "raise its limits on open files, processes and memory "
                            "(`ulimit -n`, `-u` and `-v`, or the container's)"};
    }
    return std::nullopt;
  } catch (...) {
    return std::nullopt;
  }
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (...) {
    return Error{current_shortage().value_or(
        Diagnostic{.message = "an internal error occurred",
                   .help = "please report it, with the output of the same run under -v"})};
  }
}

}  // namespace k8s_auth
