"""Clauses to the features that the SVMs and the FCA diagrams read."""
