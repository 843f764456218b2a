"""Everything that runs on Spark. `label` labels a DataFrame."""
