"""Install Zed and this checkout under `.cache/editors/`: `python -m tests.editors.install`."""

import shutil
import sys
from pathlib import Path

from tests.real.install import from_conda_forge, run

ROOT = Path(__file__).resolve().parents[2]
CACHE = (ROOT / ".cache" / "editors").resolve()
ZED_VERSION = "0.226.4"
ZED = CACHE / f"zed-{ZED_VERSION}" / "lib" / "zed" / "zed-editor"
# Zed refuses to run as root, and another user often cannot read root's Python or checkout.
BIN = CACHE / "python" / "bin"

PROGRAMS = ("Xvfb", "xdotool", "import", "setpriv")
DEBIAN = "xvfb xdotool imagemagick mesa-vulkan-drivers libvulkan1 fonts-dejavu-core"


def main() -> None:
    if absent := [name for name in PROGRAMS if not shutil.which(name)]:
        sys.exit(f"Not on PATH: {', '.join(absent)}. On Debian: apt-get install {DEBIAN}")
    if not ZED.exists():
        from_conda_forge(ZED.parents[2], f"zed={ZED_VERSION}")
    if not (BIN / "python").exists():
        from_conda_forge(BIN.parent, "python=3.12")
    pins = ROOT / "constraints.txt"
    run(BIN / "python", "-m", "pip", "install", "--quiet", "-c", pins, ROOT)


if __name__ == "__main__":
    main()
