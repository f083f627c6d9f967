"""The input: finding, naming and probing recordings, and the settings that apply to each."""
