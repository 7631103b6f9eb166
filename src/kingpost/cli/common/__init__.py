"""What the commands share: their options, their help, and the terminal."""
