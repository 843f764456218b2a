"""Statistics over finished tables. Spark SQL does all that grows with the corpus."""
