"""The result records, and the folder that stores them."""
