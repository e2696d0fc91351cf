"""Teams: their win rates with the defaults, and their speed beside JaxMARL."""
