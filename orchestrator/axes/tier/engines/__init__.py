"""The emulators that can run a chip."""
