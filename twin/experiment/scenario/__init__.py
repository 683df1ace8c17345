"""What a scenario may say, and how its text becomes checked variants. Nothing here reads a data file."""
