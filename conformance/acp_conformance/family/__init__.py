"""Finding and ending all the processes that a server has started."""

import sys

if sys.platform == "win32":
    from acp_conformance.family.windows import Family, leaving_no_orphans, living
else:
    from acp_conformance.family.posix import Family, leaving_no_orphans, living

__all__ = ["Family", "leaving_no_orphans", "living"]
