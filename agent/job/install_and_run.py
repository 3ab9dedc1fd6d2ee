"""Installs a job's Python packages for this run alone, and runs its module.

Usage: install_and_run.py PACKAGES_AS_JSON MODULE [ARGUMENT...]
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile


def main() -> None:
    packages, module, *arguments = sys.argv[1:]
    prefix = tempfile.mkdtemp(prefix="packages-")
    if json.loads(packages):
        # Unlike --target, a prefix makes use of what the image has.
        install = [sys.executable, "-m", "pip", "install", "--prefix", prefix, "--no-cache-dir"]
        install += ["--disable-pip-version-check", "--no-warn-script-location", *json.loads(packages)]
        # Building in isolation needs a package index, which a cluster may not reach.
        if subprocess.call([*install, "--no-build-isolation"]) != 0:
            print("Trying again, with build tools from the package index", flush=True)
            if subprocess.call(install) != 0:
                sys.exit("pip could not install the job's packages")
    folders = sysconfig.get_paths(vars={"base": prefix, "platbase": prefix})
    for name, added in (("PYTHONPATH", ["purelib", "platlib"]), ("PATH", ["scripts"])):
        entries = [*(folders[key] for key in added), os.environ.get(name)]
        os.environ[name] = os.pathsep.join(filter(None, entries))
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])


if __name__ == "__main__":
    main()
