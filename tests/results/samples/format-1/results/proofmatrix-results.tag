This folder holds proofmatrix results, never inputs.
