import json
import sys

from tests.windows.support import ADAPTER, PATIENCE, ROOT, run


def test_the_demo_changes_agents_and_rewinds_the_conversation_but_no_file():
    demo = run(sys.executable, ROOT / "examples" / "demo.py")
    assert (demo.returncode, demo.stderr) == (0, "")
    _, change, rewind, restart, _ = demo.stdout.split("\r\n\r\n")
    assert "second takes over" in change
    assert "Files were not restored. Snapshots are not taken on Windows." in rewind
    assert rewind.endswith("job = None")
    assert "A lock will fix it" in restart
    assert "Make it faster" not in restart


def test_every_check_of_the_conformance_kit_passes():
    kit = sys.executable, "-m", "acp_conformance", "--json", "--timeout", str(PATIENCE)
    done = run(*kit, "--", *ADAPTER)
    checks = json.loads(done.stdout)["checks"]
    assert [check for check in checks if check["status"] != "passed"] == []
    assert (done.returncode, done.stderr) == (0, "")
    assert len(checks) > 50
