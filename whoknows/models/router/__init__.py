"""The default model, which gives each person's chance of answering."""
