"""Hosts for a world: real OpenSSH servers on loopback, and an `ssh` that knows no others."""

import getpass
import os
import shutil
import socket
import subprocess
from pathlib import Path

from tests.support.needs import need
from tests.support.world import wait_for


def _listener():
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    return listener


def _accepts(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


class Hosts:
    @staticmethod
    def server():
        """sshd's path, or None. An ordinary user's PATH lacks its folder."""
        return shutil.which("sshd", path="/usr/sbin:/usr/local/sbin") or shutil.which("sshd")

    def __init__(self, world):
        self.world = world
        self._sshd = self.server() or need("sshd")
        self.dir = world.dir / "ssh"
        self.dir.mkdir()
        self._entries, self._held, self._servers = [], [], []
        for key in ("host", "user"):
            world.call(need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", self.dir / key)
        (self.dir / "known_hosts").write_text(f"known {(self.dir / 'host.pub').read_text()}")
        self._held.append(nowhere := _listener())
        self._nowhere = nowhere.getsockname()[1]
        self.entry("unused", self._nowhere)
        # ssh finds ~/.ssh by the password file, not by HOME.
        ssh = world.bin / "ssh"
        ssh.write_text(f'#!/bin/sh\nexec {need("ssh")} -F {self.dir}/config "$@"\n')
        ssh.chmod(0o755)

    def entry(self, names, port, *lines):
        """An entry in the user's ssh configuration. Whatever the name, the address is loopback."""
        self._entries += [f"Host {names}", f"Port {port}", *lines]
        defaults = [
            *("Host *", "HostName 127.0.0.1", f"Port {self._nowhere}", f"User {getpass.getuser()}"),
            "HostKeyAlias known",
            *(f"IdentityFile {self.dir}/user", "IdentitiesOnly yes", "GlobalKnownHostsFile /dev/null"),
            f"UserKnownHostsFile {self.dir}/known_hosts",
        ]
        (self.dir / "config").write_text("\n".join([*self._entries, *defaults, ""]))

    def up(self, names, *lines, installed=True):
        """Start a server. Its user has fmstart where pipx puts it, off PATH. Returns that user's folder."""
        user = self.dir / f"user-{len(self._servers)}"
        (user / ".local/bin").mkdir(parents=True)
        if installed:
            (user / ".local/bin/fmstart").symlink_to(self.world.commands / "fmstart")
        with _listener() as free:
            self.port = free.getsockname()[1]
        env = {**self.world.env, "HOME": user}
        settings = [
            *(f"ListenAddress 127.0.0.1:{self.port}", f"HostKey {self.dir}/host", "PidFile none"),
            *(f"AuthorizedKeysFile {self.dir}/user.pub", "StrictModes no", "PermitUserRC no"),
            # Without PAM, sshd turns away a root whose password is locked. With it, only root can run sshd.
            f"UsePAM {'no' if os.geteuid() else 'yes'}",
            *("PasswordAuthentication no", "KbdInteractiveAuthentication no", "MaxStartups 100"),
            "SetEnv " + " ".join(f'"{name}={value}"' for name, value in env.items()),
        ]
        (config := user / "sshd_config").write_text("\n".join([*settings, ""]))
        if not os.geteuid():
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        argv = [self._sshd, "-D", "-f", config, "-E", user / "sshd.log"]
        self._servers.append(subprocess.Popen(argv, env=self.world.env, stdin=subprocess.DEVNULL))
        wait_for(lambda: _accepts(self.port) or self._servers[-1].poll() is not None, "sshd to listen")
        assert self._servers[-1].poll() is None, (user / "sshd.log").read_text()
        self.entry(names, self.port, *lines)
        return user

    def refusing(self, names):
        """A port that is taken, and on which nothing listens."""
        self._held.append(port := _listener())
        self.entry(names, port.getsockname()[1])
        return port

    def hanging(self, names):
        """It takes the connection and says nothing, as a frozen machine does."""
        self.refusing(names).listen(100)

    def close(self):
        for server in self._servers:
            server.terminate()
            server.wait()
        for port in self._held:
            port.close()
