"""Models that search the text of what people answered."""
