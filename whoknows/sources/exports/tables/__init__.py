"""The general reader: tables whose meaning is told by the names of their columns."""
