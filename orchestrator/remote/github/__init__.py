"""The job matrix and the workflow of GitHub Actions."""
