#include "k8s_auth/os/files.h"
#include "k8s_auth/util/text.h"
#include "providers/gcp/federation.h"

namespace k8s_auth::gcp {

Source file_source(const CredentialFields& source, const Federation& /*federation*/) {
  const SubjectFormat format{source};
  const std::string path{trim(source.text("file"))};
  if (path.empty() ||
      (!source.settings().files().has(path) && source.rejects_as_name("file", path))) {
    return {};
  }
  try {
    const FileRole role{"the federated token file"};
    const std::string token =
        format.extract(source.settings().files().read_file(path, role),
                       std::string{role.name} + " " + path, Exit::kCredentialFile);
    return source_of(IdentityToken::from_file(token, path), source.now());
  } catch (Error& error) {
    error.first().notes.push_back(source.fault("file", "names it").message);
    source.settings().note_fault(error.first());
    return {};
  }
}

}  // namespace k8s_auth::gcp
