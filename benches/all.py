"""Runs every benchmark, or those named, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

_HELPERS = ("all", "harness", "peers")


def main() -> None:
    here = Path(__file__).parent
    scripts = sorted(path for path in here.glob("*.py") if path.stem not in _HELPERS)
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"KMERIT_KMC_MEMO": f"{folder}/kmc.json"}
        for script in [here / f"{name}.py" for name in sys.argv[1:]] or scripts:
            print(f"\n== {script.stem}", flush=True)
            if subprocess.run([sys.executable, script], env=environment, check=False).returncode:
                failed.append(script.stem)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
