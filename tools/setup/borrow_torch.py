"""Lets this environment use the torch of another, given the facts that locate_torch.py prints."""

import json
import sys
import sysconfig
from pathlib import Path

facts = json.loads(sys.argv[1])
print(f"Using torch {facts['version']} from {facts['root']}")
Path(sysconfig.get_path("purelib"), "torch.pth").write_text(f"{Path(facts['root']).parent}\n")
Path(sys.prefix, "constraints.txt").write_text(f"torch=={facts['version']}\n")
