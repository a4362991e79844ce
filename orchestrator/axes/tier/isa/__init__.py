"""The architectures: their chips, instruction sets and decoders."""
