"""TUEF (Amendola, Passarella and Perego, ECIR 2024)."""
