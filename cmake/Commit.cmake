# Run at every build, with the SOURCE folder and the OUTPUT file. The file changes only when the
# commit does, so nothing else is compiled again.
execute_process(
  COMMAND git --git-dir=.git describe --always --dirty --abbrev=12 --exclude=*
  WORKING_DIRECTORY ${SOURCE} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown) # a source archive
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
namespace k8s_auth::cli {
const char* commit() { return "@commit@"; }
}
]])
