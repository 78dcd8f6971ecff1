"""The tests in packages/ need a release, so they run only when K8S_AUTH_RELEASE names one."""

import os

collect_ignore = [] if os.environ.get("K8S_AUTH_RELEASE") else ["packages"]
