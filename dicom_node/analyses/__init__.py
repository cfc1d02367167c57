"""One package for each question: arrays in, findings out."""
