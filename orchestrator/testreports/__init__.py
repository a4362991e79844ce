"""Reading the reports that users' suites write, and what each test driver means by them."""
