"""Runs the shell steps of a composite action with its default inputs, as a GitHub runner would.

Usage: run_action.py ACTION-FOLDER RUNNER-TEMP
"""

import os
import subprocess
import sys
from pathlib import Path

import yaml


def main() -> int:
    folder, temp = map(Path, sys.argv[1:])
    action = yaml.safe_load((folder / "action.yml").read_text(encoding="utf-8"))
    inputs = {f"${{{{ inputs.{name} }}}}": spec["default"] for name, spec in action["inputs"].items()}
    files = {name: temp / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.touch()
    for step in (step for step in action["runs"]["steps"] if "run" in step):
        environment = {
            **os.environ,
            **{name: str(file) for name, file in files.items()},
            **{name: inputs[value] for name, value in step.get("env", {}).items()},
            "GITHUB_ACTION_PATH": str(folder),
            "RUNNER_TEMP": str(temp),
            "PATH": os.pathsep.join([*files["GITHUB_PATH"].read_text().splitlines(), os.environ["PATH"]]),
        }
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        if status := subprocess.run(shell, env=environment, check=False).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
