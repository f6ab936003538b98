"""One thin task per stage. Each imports its library when it runs, so cached runs stay light."""
