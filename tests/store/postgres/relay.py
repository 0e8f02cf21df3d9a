"""What can stand between a store and its server: a relay that counts, and a pooler."""

import os
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.editor import until

# psycopg sends this after a pipeline's Sync. It needs no answer, and may come after the server's.
FLUSH = b"H\0\0\0\4"


class CountingRelay:
    """A round trip is counted whenever a client speaks after the server has."""

    def __init__(self, cluster, url):
        self.round_trips = 0
        self._server_port = cluster.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{cluster.port}/", f":{self._listener.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cost_of(self, work):
        before = self.round_trips
        work()
        return self.round_trips - before

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._pass, args=self._listener.accept()[:1], daemon=True
                ).start()

    def _pass(self, client):
        with client, socket.create_connection(("127.0.0.1", self._server_port)) as server:
            speaker = server
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError):
                while True:
                    source = select.select([client, server], [], [])[0][0]
                    if not (data := source.recv(1 << 20)):
                        return
                    if data != FLUSH:
                        self.round_trips += source is client and speaker is server
                        speaker = source
                    (server if source is client else client).sendall(data)


@contextmanager
def pooler(cluster, database, mode):
    """Gives the URL of a PgBouncer in front of that database."""
    program = shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if program is None:
        pytest.skip("pgbouncer is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "pgbouncer.ini")
        server = f"host=127.0.0.1 port={cluster.port} user=acp password={cluster.password}"
        settings.write_text(
            f"[databases]\n{database} = {server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\n"
        )
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root
        with subprocess.Popen([program, "--quiet", *as_user, settings]) as process:
            try:
                until(lambda: _listens(port), "pgbouncer")
                yield f"postgresql://acp@127.0.0.1:{port}/{database}"
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
