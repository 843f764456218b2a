"""spark-submit [SPARK OPTIONS] jobs/label.py INPUT... -o OUT [OPTIONS OF mscspark label]"""

import sys

from mscspark.cli import main

main(["label", *sys.argv[1:]])
