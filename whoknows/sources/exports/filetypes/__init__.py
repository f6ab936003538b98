"""From the bytes of a file to its rows or records, whatever they mean."""
