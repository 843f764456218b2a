"""spark-submit [SPARK OPTIONS] jobs/vectors.py INPUT... -o FILE [OPTIONS OF mscspark vectors]"""

import sys

from mscspark.cli import main

main(["vectors", *sys.argv[1:]])
