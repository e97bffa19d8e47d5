"""Rules over the warehouse, one a file. They only report: no later step needs anything from them."""
