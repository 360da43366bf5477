"""What the BOT and cervical calculators share."""
