"""Read the reports that users' suites write, and work out what each test driver means by them."""
