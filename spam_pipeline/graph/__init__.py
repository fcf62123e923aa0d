"""Link features of a graph held as a CSR matrix."""
