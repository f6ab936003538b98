"""From an open question to a person and back: planning, delivery, choices and impact."""
