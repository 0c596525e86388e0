"""One module a stage: a function from a dataset, options and earlier rows to new rows."""
