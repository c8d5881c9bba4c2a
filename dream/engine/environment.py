"""The environment that Ray's daemons start with: authenticated, and calling nobody."""

import os
import secrets
import site
from pathlib import Path

from filelock import FileLock

from dream.runtime.cache import cached_folder
from dream.runtime.offline import QUIET_ENVIRONMENT, USER_HOME


def daemon_environment(*, loopback: bool = True) -> dict[str, str]:
    """What to add to the environment of `ray.init` or `ray start`.

    Ray asks the clouds' metadata addresses where it is, unless its home holds a launcher file. No
    flag stops that, so the daemons get a home of their own. `loopback` also keeps Ray from looking
    for the machine's address and listening there, which rules out other nodes joining.
    """
    home = cached_folder(
        "ray-home", lambda folder: (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    )
    return {
        **QUIET_ENVIRONMENT,
        "HOME": str(home),
        USER_HOME: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0" if loopback else "1",
        **({"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"} if loopback else {}),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(_token_file()),
        # The JVM uses SIGSEGV in normal work, which Ray's crash handler would take for a crash.
        "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    }


def _token_file() -> Path:
    """The file that `ray job submit` reads, made if it is absent."""
    file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                draft = file.with_suffix(".draft")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_hex(32))
                draft.replace(file)
    return file
