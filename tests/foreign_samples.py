"""What other libraries wrote."""

import hashlib
import json
from pathlib import Path

SAMPLES = json.loads((Path(__file__).with_name("foreign") / "samples.json").read_text())


def sha256(data):
    return hashlib.sha256(data).hexdigest()
