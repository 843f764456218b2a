"""The recipe for the shipped encoders. Run `python -m mscspark.training.distil --help`."""
