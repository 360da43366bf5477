"""mirp's features of the sarcoma STS_029 (Vallières et al. 2015), under GynRisk's settings.

With a Python that has mirp: python -m tests.reference.radiomics_mirp IMAGE MASK
"""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.ct_peers import mirp

if __name__ == "__main__":
    # What is left of a name is its filter, if any, and IBSI's tag.
    settings = r"_fb[sn]_[wn][\d.]+|_coif1|_level_1|_s_1\.5|_d1"
    values = {
        re.sub(settings, "", name): float(f"{value:.7g}")
        for name, value in mirp(*sys.argv[1:]).items()
        if re.search(r"stat_|ih_entropy|ih_uniformity|cm_", name)
    }
    stored = json.dumps({"mirp": version("mirp"), "features": values})
    Path(__file__).with_suffix(".json").write_text(stored + "\n")
