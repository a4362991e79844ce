"""Read and write the records of cells, and manage the results folder that stores them."""
