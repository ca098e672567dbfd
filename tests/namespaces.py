"""Linux namespaces that last as long as a `with` block, and leave nothing behind. They need root."""

import subprocess


class Namespace:
    """A private network (`net`), with no way out, or a private set of mounts (`mount`)."""

    def __init__(self, kind):
        self._holder = subprocess.Popen(
            ["unshare", f"--{kind}", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._holder.stdin.write(b"!")
        if not self._holder.stdout.read(1):
            raise PermissionError(f"cannot make a {kind} namespace")
        self.pid = self._holder.pid
        self.prefix = ["nsenter", f"--{kind}", f"--target={self.pid}"]

    def run(self, *command):
        return subprocess.run([*self.prefix, *map(str, command)], check=True, stdout=subprocess.PIPE, text=True).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()
