"""Text to clauses: tokens, word counts, modal candidates, the window encoder and parse trees."""
