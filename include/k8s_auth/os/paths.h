#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// How this system spells paths, and where it keeps things. Every system takes / between the parts
// of a path.
namespace k8s_auth {

// On Windows, a pod's /var/run counts too, though it names no drive.
bool is_absolute(std::string_view path);

// Whether a program's name is a path, and so is not looked up on the PATH.
bool has_folder(std::string_view name);

std::string_view base_name(std::string_view path);
std::string parent_folder(std::string_view path);

// The base name by which a person runs it: on Windows, in lower case and without its ending.
std::string program_name(std::string_view path);
extern const std::string_view kProgramEnding;

// Joins the two as this system's users would write them. `rest` has / between its parts.
std::string in_folder(std::string_view folder, std::string_view rest);

// Puts the working directory before a relative path. Links are kept, and empty stays empty.
std::string absolute_path(const std::string& path);

// Puts `home` in the place of a leading ~, as a shell would have.
std::string with_home(std::string path, const std::string& home);

// For comparing: with / between its parts, none of which is `.` or `..`.
std::string plain_path(std::string_view path);

// Windows signs in as the user to any server that a path names. From now on, a path leads only to
// a server that our arguments, variables or drives name.
void shun_unnamed_file_servers();

// The value of a variable such as PATH or KUBECONFIG. Empty entries are kept.
std::vector<std::string_view> split_path_list(std::string_view list);

extern const std::string_view kHomeVariable;
extern const std::string_view kCacheVariable;
extern const std::string_view kTemporaryVariable;
std::string temporary_folder();  // when that variable names none
std::string top_folder();        // holds no project's files

// This user's home by the system's own record, whatever the variables say. Empty without one.
std::string account_home();

// Where this user's caches go when `kCacheVariable` names no place.
std::string cache_folder_in(const std::string& home);

// Where other programs look, for the user whose home this is. On Windows each has its own rule.
using Variables = std::function<std::string(std::string_view name)>;
std::string kubectl_home(const std::string& home, const Variables& variables);
std::string vault_home(const std::string& home, const Variables& variables);
std::string gcloud_home(const std::string& home, const Variables& variables);

// Azure Arc's agent, and the folder of the key files with which it challenges a caller.
std::string arc_agent_program();
std::string arc_key_folder();

}  // namespace k8s_auth
