"""A screen that nobody sees, and an ordinary user with a scratch home who works at it."""

import os
import pwd
import subprocess
from contextlib import contextmanager

from tests.editors.install import BIN
from tests.support.editor import PATIENCE

SIZE = (1280, 800)


class Desktop:
    def __init__(self, root):
        self.root = root
        self.env = {
            "HOME": root / "home",
            "XDG_RUNTIME_DIR": root / "run",
            "PATH": f"{BIN}{os.pathsep}{os.defpath}",
            "SHELL": "/bin/sh",
            "LANG": "C.UTF-8",
        }
        self._become = []
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(root, user.pw_uid, user.pw_gid)
            ids = f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}"
            self._become = ["setpriv", *ids, "--clear-groups"]
        self.run("mkdir", "-m", "700", "home", "run")

    def as_user(self, *command):
        env = (f"{name}={value}" for name, value in self.env.items())
        return [*self._become, "env", "-i", *env, *map(str, command)]

    def run(self, *command, input="", cwd=None, check=True):
        done = subprocess.run(
            self.as_user(*command),
            cwd=cwd or self.root,
            input=input,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0 or not check, f"{command}: {done.stderr}"
        return done.stdout

    def write(self, path, text):
        self.run("mkdir", "-p", path.parent)
        self.run("tee", path, input=text)

    def press(self, *keys):
        self.run("xdotool", "key", *keys)

    def type(self, text):
        self.run("xdotool", "type", "--", text)

    def screenshot(self, path):
        command = self.as_user("import", "-silent", "-window", "root", "png:-")
        path.write_bytes(subprocess.check_output(command, timeout=PATIENCE))


@contextmanager
def desktop_in(root):
    desktop = Desktop(root)
    # With the extension Composite, Zed's window stays black.
    options = "-screen", "0", "{}x{}x24".format(*SIZE), "-extension", "Composite"
    command = desktop.as_user("Xvfb", "-displayfd", 1, "-nolisten", "tcp", "-noreset", *options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            desktop.env["DISPLAY"] = f":{number}"
            yield desktop
        finally:
            server.terminate()
