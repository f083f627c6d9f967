"""Where people stood while the X-ray beam was on."""
