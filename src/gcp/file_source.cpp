#include "k8s_auth/base/files.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/gcp/federation.h"

namespace k8s_auth::gcp {

Login file_source(const CredentialFields& source, const Federation& federation, TimePoint now) {
  const SubjectFormat format{source};
  const std::string path{trim(source.text("file"))};
  if (path.empty() || (!path_exists(path) && source.rejects_as_name("file", path))) {
    return {};
  }
  try {
    const FileRole role{"the federated token file"};
    const std::string token =
        format.extract(read_file(path, role, source.settings().deadline()),
                       std::string{role.name} + " " + path, Exit::kCredentialFile);
    return federate(federation, {token, absolute_path(path)}, now);
  } catch (Error& error) {
    error.first().notes.push_back(source.fault("file", "names it").message);
    source.settings().note_fault(error.first());
    return {};
  }
}

}  // namespace k8s_auth::gcp
