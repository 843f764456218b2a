"""spark-submit [SPARK OPTIONS] jobs/stats.py OUT... [OPTIONS OF mscspark stats]"""

import sys

from mscspark.cli import main

main(["stats", *sys.argv[1:]])
