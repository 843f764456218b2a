"""Labelled data, fitting, evaluation and distillation."""
