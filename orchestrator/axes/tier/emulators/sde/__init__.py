"""Use the user's Intel SDE kit as the emulator."""
