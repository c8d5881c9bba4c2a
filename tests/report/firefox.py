"""A stock Firefox, which Playwright cannot drive, through its own protocol Marionette."""

import json
import socket
import subprocess
import time

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}


def in_firefox(address, script, profile):
    """What `script` returns in the page at `address`."""
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = ["firefox", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as browser:
        try:
            port = profile / "MarionetteActivePort"
            while not (port.exists() and port.read_text()):
                assert browser.poll() is None
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                stream = connection.makefile("rb")
                _receive(stream)
                steps = {
                    "NewSession": {},
                    "Navigate": {"url": address},
                    "ExecuteScript": {"script": script, "args": []},
                }
                for number, (name, arguments) in enumerate(steps.items()):
                    message = json.dumps([0, number, f"WebDriver:{name}", arguments]).encode()
                    connection.sendall(b"%d:%b" % (len(message), message))
                    _, _, error, result = _receive(stream)
                    assert not error
                return result["value"]
        finally:
            browser.terminate()


def _receive(stream):
    length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
    return json.loads(stream.read(int(length)))
