"""Reports, diagrams, exports and samples, made from finished tables."""
