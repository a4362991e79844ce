"""Decide where each cell stands, which waivers apply, and whether a release may go."""
