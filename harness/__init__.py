"""What tests and benchmarks both stand on: loopback servers, made-up data and plain scorers."""
