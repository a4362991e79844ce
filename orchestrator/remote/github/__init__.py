"""Generate the list of jobs and the workflow for GitHub Actions, and support the workflow's steps."""
